package repoaccess

import (
	"errors"
	"fmt"

	"github.com/hubward/hubward/internal/source"
)

// anonymous keeps only the way to the server, and what vouches for the server.
func (c Credential) anonymous() Credential {
	return Credential{
		CA: c.CA, Insecure: c.Insecure, AnyGitServer: c.AnyGitServer, Proxy: c.Proxy, NoProxy: c.NoProxy,
		withheld: true,
	}
}

// LinkOrigin returns what counts as the named server for a URL that a repo's files hold, given the control repo.
// Such a URL is held to the same reach as a redirect, so it leads to this machine only if the control repo is here too.
func LinkOrigin(control Location) Location {
	if control.Scheme == File || IsLoopback(control.URL().Hostname()) {
		return Location{Scheme: HTTPS, Host: "localhost"}
	}
	return Location{}
}

// CheckLink judges a URL that a repo's files hold, as it is written.
func CheckLink(target, control Location) error {
	if target.project == source.Nobody {
		switch {
		case target.Key() == control.Key():
			return errors.New("this is the control repo, and an app with a permit reads only its own files")
		case target.Scheme == File || target.Scheme == SSH || InClear(target.URL()):
			return errors.New("this app may name only public https URLs, its own repo, and those that its project lists")
		}
	}
	if target.Scheme == File {
		return nil
	}
	host := target.URL().Hostname()
	if refused, is := errors.AsType[outOfReachError](reach{LinkOrigin(control).Host}.checkHost(host)); is {
		return fmt.Errorf("%s is %s, and a repo's files may not point there", host, refused.what)
	}
	return nil
}
