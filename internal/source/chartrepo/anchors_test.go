package chartrepo

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/limit"
)

const anchoredIndex = `annotations: &notes {url: &top top.tgz}
entries: &all
  first: &list
  - &base
    version: &v 1.0.0
    digest: old
    maintainers: &id001
    - name: platform
    urls: &urls
    - a.tgz
  - version: &v 2.0.0
    description: |
      Cats &v dogs, *stars* &urls
      # &base
    urls: [*top]
  decoy:
  - {description: "this &base that", keywords: *id001}
  same: *list
  flow: [{version: *v, urls: *urls},
    *base]
  blank:
  web:
    - maintainers: *id001
      version: *v
      urls: *urls
# A comment.
    - <<: [*base]
      version: &v 3.0.0
      description: "quoted
        # to the end"
    - &later {<<: *base, digest: *v}
    - *later
    - {version: *v, digest: &v 4.0.0, urls: [*v]}
generated: now
`

func TestScanningAnIndexWithAnchorsAgreesWithParsingIt(t *testing.T) {
	t.Parallel()
	for _, index := range []string{anchoredIndex, byteOrderMark + strings.ReplaceAll(anchoredIndex, "\n", "\r\n")} {
		for chart, versions := range map[string]int{"first": 2, "same": 2, "flow": 2, "web": 5, "blank": 0, "missing": 0} {
			want, err := readIndex(strings.NewReader(index), chart)
			if err != nil || len(want) != versions {
				t.Fatalf("%s: parsing gives %v, %v", chart, want, err)
			}
			got, err := scanYAML(strings.NewReader(index), chart)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s: %v (-parsed +scanned):\n%s", chart, err, diff)
			}
		}
	}
}

func TestAnchorsThatAreWrongOrTooManyAreRefusedByName(t *testing.T) {
	t.Parallel()
	var bomb strings.Builder
	bomb.WriteString("  - &m0 {digest: x}\n")
	for i := range 60 {
		fmt.Fprintf(&bomb, "  - &m%d {<<: [*m%d, *m%d]}\n", i+1, i, i)
	}
	many := strings.Repeat("  - &a x\n", limit.ChartIndexAnchors+1)
	for want, c := range map[string]struct{ other, web string }{
		"line 4: the alias *gone has no anchor": {"", "{version: *gone}"},
		"line 4: did not find expected":         {"", "{version: [}"},
		"excessive aliasing":                    {bomb.String(), "*m60"},
		"contains itself":                       {"  - &self {<<: *self}\n", "*self"},
		"over the limit of 250000 values":       {many, "{version: *a}"},
	} {
		_, err := scanYAML(strings.NewReader("entries:\n  other:\n"+c.other+"  web:\n  - "+c.web+"\n"), "web")
		requireFailure(t, err, want)
	}
	if got, err := scanYAML(strings.NewReader("entries:\n  other:\n"+many+"  web:\n  - {version: 1.0.0, home: *a}\n"), "web"); err != nil || len(got) != 1 {
		t.Errorf("a chart that needs no anchor gives %v, %v", got, err)
	}
}
