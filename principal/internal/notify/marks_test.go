package notify

import (
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestWhatEachCommitIsMarkedWith(t *testing.T) {
	behind, failed, doubted := standing{behind: true}, standing{behind: true, failure: "refused"}, standing{behind: true, doubt: "refused"}
	type step struct {
		head    string
		stands  map[string]standing
		carried map[string]carriage
		want    string
	}
	type stands = map[string]standing
	for name, steps := range map[string][]step{
		"success is final": {
			{"a", stands{"a": behind}, nil, "a pending"}, {"a", stands{"a": doubted}, nil, ""}, {"a", nil, nil, "a success"}, {"a", stands{"a": failed}, nil, ""},
		},
		"a failure outlasts its rollback and the next commit": {
			{"a", stands{"a": failed}, nil, "a failure"}, {"a", stands{"a": behind}, nil, ""}, {"b", nil, nil, "b success"},
		},
		"a hook that fails after its commit was overtaken": {
			{"a", stands{"a": behind}, nil, "a pending"}, {"b", stands{"b": behind}, nil, "a superseded, b pending"}, {"c", stands{"c": behind}, nil, "b superseded, c pending"},
			{"c", stands{"a": failed, "c": failed}, nil, "a failure, c failure"}, {"c", stands{"a": failed, "c": failed}, nil, ""},
		},
		"what breaks after a success is not an overtaken commit's doing": {
			{"a", stands{"a": behind}, nil, "a pending"}, {"b", nil, nil, "a superseded, b success"}, {"b", stands{"a": failed, "b": failed}, nil, ""},
		},
		"a failure that mends itself":         {{"a", stands{"a": failed}, nil, "a failure"}, {"a", nil, nil, "a success"}},
		"a commit that is overtaken":          {{"a", stands{"a": behind}, nil, "a pending"}, {"b", nil, nil, "a superseded, b success"}},
		"a bad one that is reverted at once":  {{"a", stands{"a": doubted}, nil, "a pending"}, {"b", nil, nil, "a failure, b success"}},
		"a repo that is unknown for a while":  {{"a", stands{"a": behind}, nil, "a pending"}, {"", nil, nil, ""}, {"a", nil, nil, "a success"}},
		"a rollout that fails after a README": {{"a", stands{"a": behind}, nil, "a pending"}, {"b", stands{"b": behind}, map[string]carriage{"a": underWay}, "b pending"}, {"b", stands{"a": failed, "b": failed}, nil, "a failure, b failure"}},
		"a rollout that ends after a README":  {{"a", stands{"a": behind}, nil, "a pending"}, {"b", nil, map[string]carriage{"a": arrived}, "a success, b success"}},
	} {
		var marks []*mark
		for i, step := range steps {
			head := commitRef{"fleet", step.head}
			look := marking{
				markable: map[commitRef]bool{head: true},
				standing: func(ref commitRef) standing { return step.stands[ref.SHA] },
				carried:  func(ref commitRef) carriage { return step.carried[ref.SHA] },
			}
			if step.head != "" {
				look.heads = []mark{{commitRef: head}}
			}
			marks = look.run(marks)
			var got []string
			for _, one := range look.posts {
				got = append(got, one.SHA+" "+string(one.State))
			}
			if strings.Join(got, ", ") != step.want {
				t.Errorf("%s, step %d: got %q, want %q", name, i, got, step.want)
			}
		}
	}
}

func TestAnInheritedFailureNamesItsCommitAndYieldsToOneOfTheCommitsOwn(t *testing.T) {
	var stands standing
	for _, step := range [][3]string{
		{"shop", "aaaaaaa", "From commit aaaaaaa: shop on east: refused"},
		{"cart", "bbbbbbb", "cart on east: refused"},
		{"mail", "aaaaaaa", "cart on east: refused"},
	} {
		f := &finding{class: classFailure, cluster: "east", app: step[0], message: "refused"}
		f.blame = func() change { return change{commit: &v1alpha1.Commit{SHA: step[1]}} }
		if stands.note("bbbbbbb", f, testPace, time.Unix(1e9, 0)); stands.failure != step[2] {
			t.Errorf("after %s: got %q, want %q", step[0], stands.failure, step[2])
		}
	}
}
