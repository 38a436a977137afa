package inputs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// acceptedCharts is the file of the control repo whose lines accept the new content of overwritten chart versions.
const acceptedCharts = "accepted-charts.txt"

// chartMemory keeps a version that was overwritten in its repository from reaching the fleet with no commit.
type chartMemory struct {
	mu    sync.Mutex
	sums  source.ChartSums
	today string
}

// RememberCharts begins a term of leading with what ChartSums gave the last leader. Release 1 kept no sums, and
// then its pins stand in for them.
func (l *Live) RememberCharts(sums source.ChartSums, pinned map[digest.Digest]json.RawMessage, latest digest.Digest) {
	known := source.ChartSums{}
	maps.Copy(known, sums)
	if len(sums) == 0 {
		for _, name := range append(slices.Collect(maps.Keys(pinned)), latest) {
			var all pins
			_ = json.Unmarshal(pinned[name], &all) // Replay reports pins that are damaged.
			for asked, answered := range all.Answers {
				if answered.ChartDigest != "" {
					known[pinnedSumName(asked, answered.ChartVersion)] = source.ChartSum{Digest: answered.ChartDigest}
				}
			}
		}
	}
	l.sums.mu.Lock()
	defer l.sums.mu.Unlock()
	l.sums.sums = known
}

// ChartSums returns what is to be stored with the pins of the latest round. It is nil if no chart was ever used.
func (l *Live) ChartSums() source.ChartSums { return l.sums.trimmed() }

func (m *chartMemory) trimmed() source.ChartSums {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.sums) == 0 {
		return nil
	}
	if excess := len(m.sums) - limit.RememberedCharts; excess > 0 {
		oldestFirst := slices.SortedFunc(maps.Keys(m.sums), func(a, b string) int {
			return cmp.Or(strings.Compare(m.sums[a].Used, m.sums[b].Used), strings.Compare(a, b))
		})
		for _, name := range oldestFirst[:excess] {
			if m.sums[name].Used < m.today {
				delete(m.sums, name)
			}
		}
	}
	return maps.Clone(m.sums)
}

// check passes an answer on, unless it is a chart that differs from what its version held before.
func (m *chartMemory) check(q key, found answer, control filetree.Tree, now time.Time) answer {
	if found.err != nil {
		return found
	}
	chart, version := found.chart, found.chart.Version
	// A repository may answer 1.0.0 with v1.0.0 or 1.0.0+2, which must not make it another version.
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(q.revision, "v")); err == nil {
		version = q.revision
	}
	name, pinnedName := sumName(q, version), pinnedSumName(q.pinName(), chart.Version)

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sums == nil {
		m.sums = source.ChartSums{}
	}
	before := cmp.Or(m.sums[name].Digest, m.sums[pinnedName].Digest, chart.Digest)
	m.today = now.UTC().Format(time.DateOnly)
	m.sums[name] = source.ChartSum{Digest: before, Used: m.today}
	delete(m.sums, pinnedName)
	if before == chart.Digest {
		return found
	}
	line := fmt.Sprintf("%s %s sha256:%s", q.name, version, chart.Digest)
	if accepted, err := hasLine(control, line); err != nil {
		return answer{err: err}
	} else if !accepted {
		return answer{err: fmt.Errorf("chart %s %s was overwritten in %s, where its digest was sha256:%.12s: use a new version, or accept the new content by committing the line %q to %s",
			q.name, version, mask.URL(q.url), before, line, acceptedCharts)}
	}
	m.sums[name] = source.ChartSum{Digest: chart.Digest, Used: m.today}
	return found
}

// sumName is equal for the spellings of one chart version.
func sumName(q key, version string) string {
	location, _ := repoaccess.ParseChart(q.url) // A chart has come from there.
	repository := location.Key() + "/" + q.name
	if alias, isAlias := source.RepoAlias(q.url); isAlias {
		// Projects may mean different repositories by one name.
		repository = q.project + "@" + alias + "/" + q.name
	} else if location.Query() != "" {
		repository += "?" + location.Query()
	}
	return key{kind: kindChart, url: repository, revision: strings.TrimPrefix(version, "v")}.pinName()
}

// pinnedSumName names a chart version of which only the question that led to it is known.
func pinnedSumName(pinName, version string) string { return pinName + "@" + version }

func hasLine(control filetree.Tree, wanted string) (bool, error) {
	text, err := control.ReadFile(acceptedCharts)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		if line, _, _ = strings.Cut(line, "#"); strings.Join(strings.Fields(line), " ") == wanted {
			return true, nil
		}
	}
	return false, nil
}
