package oidc

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
)

// Identity is whom an ID token vouches for, and until when.
type Identity struct {
	// Subject is the provider's lasting name for the person.
	Subject string
	// Name and Groups have their prefixes.
	Name            string
	Groups          []string
	Issued, Expires time.Time
}

type claims map[string]json.RawMessage

// text is empty for a claim that is missing or is no string.
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text)
	return text
}

// is also takes a boolean or a number for its text. Some providers quote their booleans, and others do not.
func (c claims) is(name, value string) bool {
	raw, found := c[name]
	return found && (string(raw) == value || value != "" && c.text(name) == value)
}

// identify reads the claims of a token that has been verified.
func (c Config) identify(said claims) (name string, groups []string, err error) {
	for _, required := range slices.Sorted(maps.Keys(c.RequiredClaims)) {
		if !said.is(required, c.RequiredClaims[required]) {
			return "", nil, fmt.Errorf("the claim %q is not %q", required, c.RequiredClaims[required])
		}
	}
	switch name = said.text(c.UsernameClaim); {
	case name == "":
		return "", nil, fmt.Errorf("there is no text in the claim %q, which is to name the user", c.UsernameClaim)
	case c.UsernameClaim == "email" && !said.is("email_verified", "true"):
		return "", nil, fmt.Errorf("the provider has not verified the email address %q", name)
	}
	// Names are judged with and without the prefix, so that changing it never lets one in.
	for _, form := range []string{name, c.UsernamePrefix + name} {
		if err := auth.CheckUser(form); err != nil {
			return "", nil, err
		}
	}
	if groups, err = said.groups(c.GroupsClaim); err != nil {
		return "", nil, err
	}
	groups = auth.OrdinaryGroups(groups)
	for i, group := range groups {
		groups[i] = c.GroupsPrefix + group
	}
	slices.Sort(groups)
	return c.UsernamePrefix + name, slices.Compact(auth.OrdinaryGroups(groups)), nil
}

func (c claims) groups(name string) (groups []string, err error) {
	raw, found := c[name]
	if !found {
		var elsewhere claims
		if json.Unmarshal(c["_claim_names"], &elsewhere) == nil && elsewhere[name] != nil {
			return nil, errors.New("the provider left the groups out of it, as it does when there are too many: have it send only those that Hubward needs")
		}
		return nil, nil
	}
	var one string
	switch {
	case json.Unmarshal(raw, &one) == nil:
		return []string{one}, nil
	case json.Unmarshal(raw, &groups) != nil:
		return nil, fmt.Errorf("the claim %q is neither a text nor a list of texts", name)
	case len(groups) > limit.ProviderGroups:
		return nil, fmt.Errorf("it has %d groups, over the limit of %d", len(groups), limit.ProviderGroups)
	}
	return groups, nil
}
