package repoaccess

import "strings"

// IsSameRepo reports whether a person would take two locations for one git repo, as they would its HTTPS and SSH
// addresses. That is too loose to choose a credential by.
func (l Location) IsSameRepo(other Location) bool {
	name := func(of Location) string {
		path := strings.Trim(of.Path, "/")
		if of.Scheme == File {
			return strings.TrimSuffix(path, "/.git")
		}
		return fold(strings.TrimPrefix(path, "~/"))
	}
	if (l.Scheme == File) != (other.Scheme == File) || name(l) != name(other) {
		return false
	}
	if isWeb(l.Scheme) != isWeb(other.Scheme) {
		return l.URL().Hostname() == other.URL().Hostname()
	}
	return l.Host == other.Host
}
