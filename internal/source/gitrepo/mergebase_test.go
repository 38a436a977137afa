package gitrepo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/gittest"
)

// randomHistory makes branches b0, b1 and so on, each of one commit with some of those before as its parents. Clocks
// are off by up to skew commits.
func randomHistory(t *testing.T, random *rand.Rand, commits, skew int) *gittest.Repo {
	t.Helper()
	var stream strings.Builder
	for i := range commits {
		fmt.Fprintf(&stream, "commit refs/heads/b%d\nmark :%d\ncommitter test <test@example.test> %d +0000\ndata <<END\n%d\nEND\n",
			i, i+1, 1_700_000_000+i+random.IntN(skew+1), i)
		if i == 0 || i == 3 {
			continue
		}
		for n, back := range random.Perm(min(i, 5))[:min(i, 1+random.IntN(2))] {
			fmt.Fprintf(&stream, "%s :%d\n", []string{"from", "merge"}[n], i-back)
		}
	}
	repo := gittest.New(t)
	importer := exec.CommandContext(t.Context(), "git", "-C", repo.Dir, "fast-import", "--quiet")
	importer.Stdin = strings.NewReader(stream.String())
	must(t, importer.Run())
	return repo
}

// gitsMergeBases gives none for unrelated commits, where git exits with 1.
func gitsMergeBases(t *testing.T, repo *gittest.Repo, commits []string) []string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", repo.Dir, "merge-base", "--all"}, commits...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		must(t, err)
	}
	return strings.Fields(string(output))
}

func TestMergeBasesAreGitsAndAShallowCloneGivesNoOthers(t *testing.T) {
	t.Parallel()
	const commits = 30
	random, seen := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for round, skew := range []int{0, 0, 4, 40} {
		repo, clone := randomHistory(t, random, commits, skew), gittest.New(t)
		clone.Git("fetch", "-q", fmt.Sprint("--depth=", 2+round), "file://"+repo.Dir, "b27", "b28", "b29")
		hashes, present := strings.Fields(repo.Git("rev-parse", "--branches")), strings.Fields(clone.Git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)"))
		present = slices.DeleteFunc(present, func(hash string) bool { return !slices.Contains(hashes, hash) })
		whole, shallow := NewPool("", nil).OpenCheckout(repo.Dir), NewPool("", nil).OpenCheckout(clone.Dir)
		for i := range 80 {
			checkout, among := whole, hashes
			if i%2 == 1 {
				checkout, among = shallow, present
			}
			var asked []string
			for range 2 + i%5/4 {
				asked = append(asked, among[random.IntN(len(among))])
			}
			want := gitsMergeBases(t, repo, asked)
			got, err := checkout.MergeBases(t.Context(), asked[0], asked[1:]...)
			if skew > 0 {
				// Commits of one second may come in either order.
				slices.Sort(got)
				slices.Sort(want)
			}
			switch {
			case checkout == shallow && errors.Is(err, ErrShallow):
				seen["refused"]++
			case !slices.Equal(got, want) || (err != nil || len(want) == 0) && !errors.Is(err, ErrUnrelated):
				t.Errorf("round %d, %v: got %v, %v; want %v", round, asked, got, err, want)
			case checkout == shallow:
				seen["answered though shallow"]++
			default:
				seen[fmt.Sprint(min(len(want), 2), " bases")]++
			}
		}
	}
	if len(seen) != 5 {
		t.Errorf("the histories lack a kind of case: %v", seen)
	}
}

func TestARevisionIsOnTheBranchThatItNames(t *testing.T) {
	t.Parallel()
	origin, clone := gittest.New(t), t.TempDir()
	commit := origin.Commit(nil)
	origin.Git("tag", "v1")
	origin.Git("branch", "team/old")
	origin.Git("clone", "-q", ".", clone)
	origin.Git("-C", clone, "switch", "-qc", "side")
	checkout := NewPool("", nil).OpenCheckout(clone)
	for revision, want := range map[string]string{
		"HEAD": "side", "@~1": "side", "main^": "main", "refs/heads/main": "main", "origin": "main", "origin/HEAD": "main",
		"origin/team/old": "team/old", "refs/remotes/origin/main": "main", "v1": "", commit: "",
	} {
		if got, err := checkout.Branch(t.Context(), revision); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", revision, got, err, want)
		}
	}
}
