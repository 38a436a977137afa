package render

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
)

// enterFunction is called at the top of each template. Helm does not say which one it is running, and a worker that
// has died cannot be asked.
const enterFunction = "hubwardEnter"

var isTemplate = regexp.MustCompile(`^(charts/[^/]+/)*templates/`)

// announced returns a chart's file, with a call of enterFunction if it is a template that Helm runs. Every line
// keeps its number, and the output stays the same.
func announced(name string, text []byte) []byte {
	if len(text) == 0 || !isTemplate.MatchString(name) || strings.HasPrefix(path.Base(name), "_") {
		return text
	}
	return append([]byte("{{"+enterFunction+" $ "+strconv.Quote(name)+"}}"), text...)
}

// enterTemplate returns enterFunction. It goes by .Template.Name, which stays that of the outer template while
// another is included.
func (r *renderer) enterTemplate(chart *loadedChart) func(dot any, file string) string {
	files := chart.templateFiles()
	return func(dot any, file string) string {
		scope, _ := dot.(common.Values)
		chart.guardFiles(scope)
		template, _ := scope["Template"].(common.Values)
		if name, known := template["Name"].(string); known {
			r.parent.WorkingOn(cmp.Or(files[name], chart.dir))
			// One file may serve several aliases of a subchart.
			base, _ := template["BasePath"].(string)
			r.at.template, r.at.file, r.at.inFile = name, path.Join(base, file), 0
		}
		return ""
	}
}
