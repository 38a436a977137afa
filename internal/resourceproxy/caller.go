package resourceproxy

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"google.golang.org/protobuf/proto"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

const (
	callerHeader = "Hubward-Caller"
	systemPrefix = "system:"
)

// requestedUser returns whom a client asks to act as, with `kubectl --as`, or nil.
func requestedUser(header http.Header) (*agentv1.ProxyUser, error) {
	var names []string
	for name := range maps.Keys(header) {
		if strings.HasPrefix(name, "Impersonate-") {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	slices.Sort(names)

	user := &agentv1.ProxyUser{}
	for _, name := range names {
		escapedKey, isExtra := strings.CutPrefix(name, authenticationv1.ImpersonateUserExtraHeaderPrefix)
		switch values := header[name]; {
		case name == authenticationv1.ImpersonateUserHeader:
			user.Name = values[0]
		case name == authenticationv1.ImpersonateUIDHeader:
			user.Uid = values[0]
		case name == authenticationv1.ImpersonateGroupHeader:
			user.Groups = values
		case isExtra:
			key, err := url.PathUnescape(strings.ToLower(escapedKey))
			if err != nil {
				return nil, apierrors.NewBadRequest("header " + name + " has a bad escape")
			}
			for _, value := range values {
				user.Extra = append(user.Extra, &agentv1.ProxyUserExtra{Key: key, Value: value})
			}
		default:
			return nil, apierrors.NewBadRequest("header " + name + " is not a kind of impersonation that the proxy knows")
		}
	}
	if user.GetName() == "" {
		return nil, apierrors.NewBadRequest("impersonating a group, UID or extra value needs a user to impersonate too")
	}
	if len(user.GetGroups())+len(user.GetExtra()) > limit.ImpersonatedAttributes {
		return nil, apistatus.Errorf(http.StatusForbidden, "at most %d groups and extra values can be impersonated", limit.ImpersonatedAttributes)
	}
	return user, nil
}

func encodeCaller(caller *agentv1.ProxyCaller) (string, error) {
	encoded, err := proto.Marshal(caller)
	if err != nil {
		return "", apierrors.NewBadRequest("a user or group name is not valid UTF-8")
	}
	return base64.StdEncoding.EncodeToString(encoded), nil
}

// decodeCaller returns the caller of a request in a tunnel. The agent does not rely on the principal to keep
// a person from passing for one of the cluster's own components.
func decodeCaller(header http.Header) (*agentv1.ProxyCaller, error) {
	caller := &agentv1.ProxyCaller{}
	encoded, err := base64.StdEncoding.DecodeString(header.Get(callerHeader))
	if err != nil || proto.Unmarshal(encoded, caller) != nil || caller.GetPerson().GetName() == "" {
		return nil, apistatus.Errorf(http.StatusUnauthorized, "the request reached the agent without an identity")
	}
	person := caller.GetPerson()
	if strings.HasPrefix(person.GetName(), systemPrefix) {
		return nil, apistatus.Errorf(http.StatusForbidden, "the name %q is reserved for the cluster's own users", person.GetName())
	}
	person.Groups = slices.DeleteFunc(person.Groups, func(group string) bool {
		return group == "" || strings.HasPrefix(group, systemPrefix)
	})

	names := append([]string{person.GetName()}, person.GetGroups()...)
	if other := caller.GetActAs(); other != nil {
		names = append(append(names, other.GetName()), other.GetGroups()...)
	}
	for _, name := range names {
		// HTTP trims a header's value, which would turn " system:masters" into another group.
		if name == "" || name != strings.TrimSpace(name) || !httpguts.ValidHeaderFieldValue(name) {
			return nil, apistatus.Errorf(http.StatusForbidden, "the user or group name %q cannot be impersonated as it is written", name)
		}
	}
	return caller, nil
}

// impersonate makes a request to the API server one by the user.
func impersonate(header http.Header, user *agentv1.ProxyUser) {
	header.Set(authenticationv1.ImpersonateUserHeader, user.GetName())
	for _, group := range user.GetGroups() {
		header.Add(authenticationv1.ImpersonateGroupHeader, group)
	}
	if user.GetUid() != "" {
		header.Set(authenticationv1.ImpersonateUIDHeader, user.GetUid())
	}
	for _, extra := range user.GetExtra() {
		header.Add(authenticationv1.ImpersonateUserExtraHeaderPrefix+escapeExtraKey(extra.GetKey()), extra.GetValue())
	}
}

// escapeExtraKey leaves only lower-case letters bare, since the API server lower-cases a header's name
// before it unescapes it.
func escapeExtraKey(key string) string {
	const digits = "0123456789abcdef"
	var escaped []byte
	for _, b := range []byte(key) {
		if 'a' <= b && b <= 'z' {
			escaped = append(escaped, b)
		} else {
			escaped = append(escaped, '%', digits[b>>4], digits[b&15])
		}
	}
	return string(escaped)
}
