package repoaccess

import "testing"

func TestTheSpellingsOfARepoAreOneRepo(t *testing.T) {
	for _, c := range []struct {
		one, other string
		same       bool
	}{
		{"https://git.example.test/org/pay.git", "https://ci:token@GIT.example.test:443/Org/Pay/", true},
		{"https://git.example.test/org/pay.git", "git@git.example.test:org/pay.git", true},
		{"https://git.example.test:3000/org/pay", "ssh://git@git.example.test:2222/org/pay.git", true},
		{"http://git.example.test/org/pay", "https://git.example.test/org/pay", true},
		{"/srv/pay", "file:///srv/pay/.git", true},
		{"https://git.example.test:3000/org/pay", "https://git.example.test:3001/org/pay", false},
		{"https://git.example.test/org/pay", "https://git.example.test/org/payments", false},
		{"https://git.example.test/org/pay", "git@other.example.test:org/pay", false},
		{"https://git.example.test/org/pay", "/org/pay", false},
		{"/srv/pay", "/srv/Pay", false},
	} {
		one, err := ParseGit(c.one, "/")
		other, otherErr := ParseGit(c.other, "/")
		if err != nil || otherErr != nil || one.IsSameRepo(other) != c.same || other.IsSameRepo(one) != c.same {
			t.Errorf("%s and %s: want %t (%v, %v)", c.one, c.other, c.same, err, otherErr)
		}
	}
}
