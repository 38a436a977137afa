// Package auth holds who is who: the hub's certificate authority and signing
// key, the certificates and tokens that they issue, and the identities of
// people and agents that those prove.
package auth

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	authenticationv1 "k8s.io/api/authentication/v1"
)

const (
	// hubAccountPrefix goes before the name of a management cluster's service account, so that it cannot
	// pass for the workload cluster's account of the same name.
	hubAccountPrefix = "hubward:"

	systemPrefix         = "system:"
	serviceAccountPrefix = "system:serviceaccount:"
	authenticatedGroup   = "system:authenticated"
)

// Person is an authenticated user of the proxy, the API or the web page.
type Person struct {
	// Name and Groups are what a workload cluster is told to impersonate.
	Name   string
	Groups []string
	// Cluster is the cluster that the person's token names, or "".
	Cluster string
	// Only, unless it is nil, has the only clusters that the person's token reaches, sorted.
	Only []string
	// Hub is whom the management cluster's RBAC judges.
	Hub authenticationv1.UserInfo
	// TokenID is set for a token that Hubward issued, and Expires also for one of the identity provider's.
	TokenID string
	Expires time.Time
	// Vouched is set for a person from the identity provider: when its word on them runs out.
	Vouched time.Time
}

// Reaches reports whether the person's token counts for a cluster.
func (p Person) Reaches(cluster string) bool {
	_, named := slices.BinarySearch(p.Only, cluster)
	return named || p.Only == nil
}

// PersonOnHub returns the person behind a user that the management cluster vouches for.
func PersonOnHub(user authenticationv1.UserInfo) (Person, error) {
	person := Person{Name: user.Username, Groups: OrdinaryGroups(user.Groups), Hub: user}
	if strings.HasPrefix(user.Username, serviceAccountPrefix) {
		person.Name = hubAccountPrefix + user.Username
		return person, nil
	}
	return person, CheckUser(user.Username)
}

// PersonNamed returns the person that a Hubward token names. Its system: groups count on no cluster, the
// management cluster included.
func PersonNamed(name string, groups []string) (Person, error) {
	groups = OrdinaryGroups(groups)
	onHub := authenticationv1.UserInfo{Username: name, Groups: append(slices.Clone(groups), authenticatedGroup)}
	return Person{Name: name, Groups: groups, Hub: onHub}, CheckUser(name)
}

// CheckUser says why a name cannot be a person's.
func CheckUser(name string) error {
	switch {
	case name == "":
		return errors.New("the user name is empty")
	case !survivesHeader(name):
		return fmt.Errorf("the user name %q has a control character, or a space at either end", name)
	case strings.HasPrefix(name, systemPrefix), strings.HasPrefix(name, hubAccountPrefix+systemPrefix):
		return fmt.Errorf("the user name %q is reserved for a cluster's own components", name)
	}
	return nil
}

// OrdinaryGroups leaves out system: groups, and any that a cluster could mistake for one.
func OrdinaryGroups(groups []string) []string {
	return slices.DeleteFunc(slices.Clone(groups), func(group string) bool {
		return group == "" || !survivesHeader(group) || strings.HasPrefix(group, systemPrefix)
	})
}

// survivesHeader matters because HTTP trims values: " system:masters" would arrive as "system:masters".
func survivesHeader(text string) bool {
	return text == strings.TrimSpace(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
