package bundle

import "testing"

func TestAnAddressIsSplitWhereKustomizeWould(t *testing.T) {
	for text, want := range map[string]string{
		"https://git.example.test/o/r":                              "https://git.example.test/o/r . ",
		"https://git.example.test/o/r/a/b?ref=v1":                   "https://git.example.test/o/r a/b v1",
		"HTTPS://git.example.test:8443/g/sub/r//a/?version=v1":      "https://git.example.test:8443/g/sub/r a v1",
		"https://git.example.test/g/sub/r.git/a?version=v1&ref=x/y": "https://git.example.test/g/sub/r.git a x/y",
		"https://git.example.test/r.git//a?timeout=9s&submodules=0": "https://git.example.test/r.git a ",
		"https://me@git.example.test/o/p/_git/r/a":                  "https://me@git.example.test/o/p/_git/r a ",
		"https://git.example.test/o/p/_git/r//a":                    "https://git.example.test/o/p/_git/r a ",
		"https://me:pw@git.example.test/o/r/a":                      "https://me:pw@git.example.test/o/r a ",
		"git::https://git.example.test/o/r/a":                       "https://git.example.test/o/r a ",
		"ssh://git@git.example.test:2222/o/r.git//a?ref=v1":         "ssh://git@git.example.test:2222/o/r.git a v1",
		"git@git.example.test:o/r/a":                                "git@git.example.test:o/r a ",
		"git@git.example.test:/srv/r.git/a":                         "git@git.example.test:/srv/r.git a ",
		"github.com/o/r/a?ref=v1":                                   "https://github.com/o/r a v1",
		"GitHub.com:o/r":                                            "https://github.com/o/r . ",
		"http://github.com/o/r":                                     "https://github.com/o/r . ",
		"git@github.com/o/r//a":                                     "git@github.com:o/r a ",
		"ssh://git@github.com/o/r/a":                                "git@github.com:o/r a ",
		"file:///srv/a/b/r?ref=v1":                                  "file:///srv/a/b/r . v1",
		"file:///srv/r//a":                                          "file:///srv/r a ",
		"https://git.example.test/x.yaml":                           "",
		"https://git.example.test/o/r//a/../..":                     "",
		"git.example.test/o/r":                                      "",
		"oci://git.example.test/o/r":                                "",
		"../base":                                                   "",
		"/o/r":                                                      "",
	} {
		at, err := parseAddress(text)
		got := ""
		if err == nil {
			got = at.url + " " + at.dir + " " + at.ref
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}
