package bundle

import (
	"fmt"
	"strings"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// task says what to pack into one bundle, apart from the place to take it from.
type task struct {
	Area Area
	// Path is the file or directory whose Entry.ID covers most of what is read.
	Path string
	// Reads are the patterns that a chart's values pass to .Files.
	Reads []string
	// Withhold are the files to leave out of a chart, by path within it.
	Withhold []string
	// Confined says that the app has a permit.
	Confined  bool
	Directory directoryTask
	// Configures is as in reference.
	Configures string
	// Options, if it names any files, has them packed in place of a kustomization.
	Options optionFiles
}

// optionFiles are the files that source.kustomize names.
type optionFiles struct {
	Components, Patches     []string
	IgnoreMissingComponents bool
}

func optionFilesOf(options *v1alpha1.Kustomize) optionFiles {
	if options == nil {
		return optionFiles{}
	}
	files := optionFiles{Components: options.Components, IgnoreMissingComponents: options.IgnoreMissingComponents}
	for _, patch := range options.Patches {
		if patch.Path != "" {
			files.Patches = append(files.Patches, patch.Path)
		}
	}
	return files
}

func (o optionFiles) empty() bool { return len(o.Components)+len(o.Patches) == 0 }

// recipe is a task in a form that can key a map.
type recipe struct {
	area                                       Area
	path, reads, withhold, configures, options string
	confined                                   bool
	directory                                  string
}

func (t task) recipe() recipe {
	key := recipe{area: t.Area, path: t.Path, reads: strings.Join(t.Reads, "\x00"), configures: t.Configures}
	key.withhold, key.confined = strings.Join(t.Withhold, "\x00"), t.Confined
	if t.Area == AreaManifests {
		key.directory = t.Directory.key()
	}
	if !t.Options.empty() {
		key.options = fmt.Sprintf("%#v", t.Options)
	}
	return key
}

func (t task) isValueFile() bool { return t.Area == AreaValues || t.Area == AreaParameter }

func (b *builder) fill(t task) error {
	switch {
	case t.isValueFile():
		return b.addValueFile(t.Area)
	case t.Area == AreaChart:
		return b.addChart(t.Reads, t.Withhold)
	case t.Area == areaNames:
		return b.listChart()
	case t.Area == AreaManifests:
		return b.addManifests(t.Directory)
	case t.Options.empty():
		return b.addKustomization(reference{t.Path, t.Configures})
	default:
		return b.addKustomizeOptions(t.Options)
	}
}
