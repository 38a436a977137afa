package repoaccess

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source"
)

// Keyring finds credentials by URL.
type Keyring struct {
	// longestFirst is in order of precedence.
	longestFirst []registration
	// Unusable names the repository Secrets whose url cannot be read.
	Unusable []string
	// knownHosts and authorities, which are by host name, are from Argo CD's ConfigMaps.
	knownHosts  string
	authorities map[string]string
}

// NewKeyring takes the repository Secrets among secrets.
func NewKeyring(secrets []*corev1.Secret) Keyring {
	var ring Keyring
	for _, secret := range secrets {
		if !IsRepositorySecret(secret) {
			continue
		}
		if registered, _, err := keysOf(secret).register(); err != nil {
			ring.Unusable = append(ring.Unusable, secret.Name)
		} else {
			ring.longestFirst = append(ring.longestFirst, registered)
		}
	}
	slices.Sort(ring.Unusable)
	slices.SortFunc(ring.longestFirst, func(a, b registration) int {
		// A project's own Secret comes before one that is for all.
		return cmp.Or(len(b.prefix)-len(a.prefix), strings.Compare(b.project, a.project), cmp.Compare(a.kind, b.kind), strings.Compare(a.Secret, b.Secret))
	})
	return ring
}

// Equal reports whether two keyrings give the same answers.
func (k Keyring) Equal(other Keyring) bool {
	return slices.Equal(k.longestFirst, other.longestFirst) && slices.Equal(k.Unusable, other.Unusable) &&
		k.knownHosts == other.knownHosts && maps.Equal(k.authorities, other.authorities)
}

// For returns how to reach a location, for the project that it is in. A user or password in the URL itself
// fills in what the Secret leaves out, and its query wins over the Secret's.
func (k Keyring) For(location Location) Credential {
	if location.control {
		if owners := k.Owners(location); len(owners) > 0 {
			location = location.In(owners[0])
		}
	}
	found := k.choose(location).Credential
	if found.passedOver == "" {
		found.passedOver = k.passedOver(location, found)
	}
	if location.project == source.Nobody {
		found = found.anonymous()
	}
	password, _ := location.user.Password()
	found.Username = cmp.Or(found.Username, location.user.Username())
	found.Password = cmp.Or(found.Password, password)
	found.Query = cmp.Or(location.query, found.Query)
	return k.trusting(found, location)
}

// matching returns the Secrets of any project that are for a location, in order of precedence.
func (k Keyring) matching(location Location) []registration {
	var found, lastResort []registration
	key := location.Key()
	for _, candidate := range k.longestFirst {
		name, prefix := key, candidate.prefix
		if candidate.kind != own && location.Scheme != File {
			name, prefix = fold(name), fold(prefix)
		}
		switch rest, starts := strings.CutPrefix(name, prefix); {
		case !starts, candidate.wholeSegments && rest != "" && rest[0] != '/':
		case candidate.kind == argoRepository && rest != "" && location.Scheme != OCI:
			// Argo CD would go by repo-creds here.
			lastResort = append(lastResort, candidate)
		default:
			found = append(found, candidate)
		}
	}
	return append(found, lastResort...)
}

func fold(key string) string { return strings.TrimSuffix(strings.ToLower(key), ".git") }

func (k Keyring) choose(location Location) registration {
	allowed := slices.DeleteFunc(k.matching(location), func(r registration) bool { return r.project != "" && r.project != location.project })
	if len(allowed) == 0 {
		return registration{}
	}
	first := allowed[0]
	if first.hasLogin || first.kind == argoTemplate {
		return first
	}
	for _, next := range allowed[1:] {
		if next.kind == argoTemplate || next.kind == own && next.hasLogin && first.kind != own {
			return first.inheriting(next)
		}
	}
	return first
}

// inheriting takes a template's credentials and its way to the server. What is insecure stays the Secret's own choice.
func (r registration) inheriting(from registration) registration {
	r.Inherited, r.hasLogin = from.Secret, from.hasLogin
	r.Username, r.Password, r.BearerToken, r.Identity = cmp.Or(from.Username, r.Username), from.Password, from.BearerToken, from.Identity
	r.SSHKey, r.ClientCert, r.ClientKey, r.Query = from.SSHKey, from.ClientCert, cmp.Or(from.ClientKey, r.ClientKey), from.Query
	r.KnownHosts, r.CA = cmp.Or(r.KnownHosts, from.KnownHosts), cmp.Or(r.CA, from.CA)
	r.Proxy, r.NoProxy, r.PlainHTTP = cmp.Or(r.Proxy, from.Proxy), cmp.Or(r.NoProxy, from.NoProxy), r.PlainHTTP || from.PlainHTTP
	r.refusal, r.passedOver = cmp.Or(r.refusal, from.refusal), from.passedOver
	return r
}

func (k Keyring) passedOver(location Location, found Credential) string {
	for _, other := range k.matching(location) {
		if other.Secret == found.Secret {
			break
		} else if other.project != "" && other.project != location.project {
			return fmt.Sprintf("Secret %s is only for project %s", other.Secret, other.project)
		}
	}
	if found.Secret == "" && len(k.Unusable) > 0 {
		return "the url of Secret " + k.Unusable[0] + " is missing or not valid"
	}
	return ""
}

// Projects returns those that some Secret names, sorted.
func (k Keyring) Projects() []string { return projectsOf(k.longestFirst) }

// HasOwn reports whether the project of a location has a Secret of its own for it.
func (k Keyring) HasOwn(location Location) bool {
	return slices.Contains(projectsOf(k.matching(location)), location.project)
}

// Owners returns the projects that have credentials for a location, if there are none that serve all projects.
func (k Keyring) Owners(location Location) []string {
	if _, inURL := location.user.Password(); inURL || k.choose(location.In("")).hasLogin {
		return nil
	}
	return slices.DeleteFunc(projectsOf(k.matching(location)), func(project string) bool { return !k.choose(location.In(project)).hasLogin })
}

func projectsOf(all []registration) (projects []string) {
	for _, one := range all {
		if one.project != "" {
			projects = append(projects, one.project)
		}
	}
	slices.Sort(projects)
	return slices.Compact(projects)
}
