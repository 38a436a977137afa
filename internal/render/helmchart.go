package render

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// loadedChart is a chart, and the means to tell where its files are in the repo.
type loadedChart struct {
	*helmchart.Chart
	// dir is the chart's directory in the repo, or the name of a remote chart.
	dir     string
	files   bundle.Files
	origins bundle.Files
	// names finds a file by the address of its content, which outlasts Helm's renaming of aliased subcharts.
	names map[*byte]string
	// lacksFiles says that some files are only marks of those that were not sent.
	lacksFiles bool
	// reads are those for which the chart was sent its files.
	reads *bundle.Reads
	// definitions are the objects of crds/, unless they are skipped.
	definitions []manifest.Located
}

func loadChart(source v1alpha1.Source, files bundle.Files) (*loadedChart, error) {
	c := &loadedChart{
		dir:     cmp.Or(source.Chart, bundle.Dir(source)),
		files:   files.In(bundle.AreaChart),
		origins: files.In(bundle.AreaOrigin),
		names:   map[*byte]string{},
		reads:   bundle.ReadsOf(source.Helm, files),
	}
	c.addWithheld(files)
	buffered := make([]*archive.BufferedFile, len(c.files))
	for i, file := range c.files {
		file.Data = announced(file.Name, file.Data)
		buffered[i] = &archive.BufferedFile{Name: file.Name, Data: file.Data}
		if len(file.Data) > 0 {
			c.names[&file.Data[0]] = file.Name
		}
	}
	var err error
	if c.Chart, err = loader.LoadFiles(buffered); err != nil {
		return nil, c.loadProblem(err)
	}
	if c.Metadata.Type == "library" {
		return nil, c.problemf("Chart.yaml", "a library chart has nothing to install")
	}
	for _, dependency := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(subchart *helmchart.Chart) bool { return subchart.Name() == dependency.Name }) {
			return nil, c.problemf("Chart.yaml", "dependency %s is missing from the packaged chart", dependency.Name)
		}
	}
	sortSubcharts(c.Chart)
	return c, nil
}

// sortSubcharts undoes the random order in which Helm loads them.
func sortSubcharts(chart *helmchart.Chart) {
	slices.SortFunc(chart.Dependencies(), func(a, b *helmchart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	})
	for _, subchart := range chart.Dependencies() {
		sortSubcharts(subchart)
	}
}

// repoPath returns where a file of the chart is in the repo.
func (c *loadedChart) repoPath(name string) string {
	// In sorted order, a subchart comes after the chart that has it.
	for _, origin := range slices.Backward(c.origins) {
		if rest, ok := strings.CutPrefix(name, origin.Name); ok {
			return path.Join(string(origin.Data), rest)
		}
	}
	return path.Join(c.dir, name)
}

func (c *loadedChart) fileOf(content []byte) string {
	if len(content) == 0 {
		return c.dir
	}
	return c.repoPath(c.names[&content[0]])
}

// templateFiles maps the names that Helm gives templates to their paths in the repo.
func (c *loadedChart) templateFiles() map[string]string {
	files := map[string]string{}
	var add func(chart *helmchart.Chart)
	add = func(chart *helmchart.Chart) {
		for _, template := range chart.Templates {
			files[path.Join(chart.ChartFullPath(), template.Name)] = c.fileOf(template.Data)
		}
		for _, subchart := range chart.Dependencies() {
			add(subchart)
		}
	}
	add(c.Chart)
	return files
}

func (c *loadedChart) problemf(name, format string, args ...any) error {
	return manifest.Problemf(c.repoPath(name), 0, format, args...)
}

// loadProblem finds the file behind an error of Helm's loader, which names no path.
func (c *loadedChart) loadProblem(err error) error {
	for _, file := range c.files {
		if name := path.Base(file.Name); !strings.Contains(err.Error(), "cannot load "+name) || strings.Contains(file.Name, "templates/") {
			continue
		} else if name == "values.yaml" {
			if _, problem := loadValues(c.repoPath(file.Name), file.Data); problem != nil {
				return problem
			}
		} else if _, problem := manifest.Documents(c.repoPath(file.Name), file.Data); problem != nil {
			return problem
		}
	}
	return c.problemf("Chart.yaml", "%v", err)
}

var (
	templatePlace = regexp.MustCompile(`([^\s(]+/templates/[^:\n]+):(\d+)(?::\d+)?`)
	errorLead     = regexp.MustCompile(`^(?:(?:parse|execution) error (?:at|in) \(|template: )?[^\s(]+/templates/[^:\n]+:\d+(?::\d+)?\)?:?\s*`)
	// tplText is the text given to tpl, which comes from the values.
	tplText = regexp.MustCompile(`(cannot parse template|error during tpl function execution for) "(?:[^"\\]|\\.)*"`)
)

// templateProblem places an error of Helm's engine, and speaks of files by their paths in the repo.
func (c *loadedChart) templateProblem(err error, values map[string]any) error {
	var secrets mask.Secrets
	secrets.AddDocument(values)
	files := c.templateFiles()
	message := tplText.ReplaceAllString(err.Error(), "$1 a value")
	file, line := c.dir, 0
	if place := templatePlace.FindStringSubmatch(message); place != nil {
		// The text of an error may look like a place too.
		if inRepo, known := files[place[1]]; known {
			file = inRepo
			line, _ = strconv.Atoi(place[2])
		}
	}
	message = errorLead.ReplaceAllString(message, "")
	for name, inRepo := range files {
		message = strings.NewReplacer(`executing "`+name+`" `, "", " "+name+":", " "+inRepo+":", "\n"+name+":", "\n"+inRepo+":").Replace(message)
	}
	return manifest.Problemf(file, line, "%s", strings.Join(strings.Fields(secrets.Text(message)), " "))
}
