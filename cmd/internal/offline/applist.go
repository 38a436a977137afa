package offline

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// appsAtOnce bounds the text that is held before it is written.
const appsAtOnce = 4096

// writeEach writes the text of each app in order, and makes it on all cores: a fleet has a hundred thousand.
func writeEach(out io.Writer, separator string, apps []preview.Placed, describe func(*bytes.Buffer, preview.Placed) error) error {
	texts := make([]bytes.Buffer, runtime.GOMAXPROCS(0))
	skip := len(separator)
	for batch := range slices.Chunk(apps, appsAtOnce) {
		var workers errgroup.Group
		for i := range texts {
			workers.Go(func() (err error) {
				for _, app := range batch[i*len(batch)/len(texts) : (i+1)*len(batch)/len(texts)] {
					texts[i].WriteString(separator)
					err = cmp.Or(err, describe(&texts[i], app))
				}
				return err
			})
		}
		if err := workers.Wait(); err != nil {
			return err
		}
		for i := range texts {
			skip -= len(texts[i].Next(skip))
			if _, err := texts[i].WriteTo(out); err != nil {
				return err
			}
		}
	}
	return nil
}

// printApps writes {"apps": […], "problems": […]} an app at a time.
func printApps(out io.Writer, format cli.Format, apps []preview.Placed, problems []v1alpha1.Problem) error {
	rest := struct {
		Apps     []v1alpha1.App     `json:"apps,omitzero"`
		Problems []v1alpha1.Problem `json:"problems"`
	}{Problems: problems}
	if len(apps) == 0 {
		rest.Apps = []v1alpha1.App{}
		return format.Print(out, rest)
	}
	var ending bytes.Buffer
	if err := format.Print(&ending, rest); err != nil {
		return err
	}
	opening, separator, closing := "apps:\n", "", ending.String()
	if format == cli.JSON {
		opening, separator, closing = "{\n  \"apps\": [\n    ", ",\n    ", "\n  ],"+strings.TrimPrefix(closing, "{")
	}

	if _, err := io.WriteString(out, opening); err != nil {
		return err
	}
	err := writeEach(out, separator, apps, func(text *bytes.Buffer, app preview.Placed) error {
		var spec struct {
			App jsontext.Value `json:"app"`
		}
		if err := fastjson.Unmarshal(app.Spec, &spec); err != nil {
			return err
		}
		if format != cli.JSON {
			return format.Print(text, []json.RawMessage{json.RawMessage(spec.App)})
		}
		err := spec.App.Indent(jsontext.WithIndentPrefix("    "), jsontext.WithIndent("  "))
		text.Write(spec.App)
		return err
	})
	if err == nil {
		_, err = io.WriteString(out, closing)
	}
	return err
}

// listedSource is as much of a source as the table shows.
type listedSource struct {
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`
}

func printAppTable(out io.Writer, apps []preview.Placed) error {
	buffered := bufio.NewWriter(out)
	table := tabwriter.NewWriter(buffered, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "CLUSTER\tAPP\tAPPSET\tNAMESPACE\tSOURCE")
	err := writeEach(table, "", apps, func(text *bytes.Buffer, app preview.Placed) error {
		var listed struct {
			App struct {
				Spec struct {
					Destination v1alpha1.Destination `json:"destination"`
					Source      *listedSource        `json:"source"`
					Sources     []listedSource       `json:"sources"`
				} `json:"spec"`
			} `json:"app"`
		}
		if err := fastjson.Unmarshal(app.Spec, &listed); err != nil {
			return err
		}
		spec := listed.App.Spec
		if spec.Source != nil {
			spec.Sources = []listedSource{*spec.Source}
		}
		text.WriteString(tableRow(app.Cluster, app.Name, app.AppSet, spec.Destination.Namespace, describeSources(spec.Sources)))
		return nil
	})
	return cmp.Or(err, table.Flush(), buffered.Flush())
}

// tableRow makes one line for a tabwriter, whatever the cells hold.
func tableRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = cmp.Or(strings.Join(strings.Fields(cli.Printable(cell)), " "), "-")
	}
	return strings.Join(cells, "\t") + "\n"
}

func describeSources(sources []listedSource) string {
	var described []string
	for _, source := range sources {
		text := cmp.Or(source.Chart, source.Path)
		if text == "" && source.Ref != "" {
			continue
		}
		if source.TargetRevision != "" && source.TargetRevision != "HEAD" {
			text += "@" + source.TargetRevision
		}
		if source.RepoURL != "" {
			text += " (" + mask.URL(source.RepoURL) + ")"
		}
		described = append(described, text)
	}
	return strings.Join(described, ", ")
}
