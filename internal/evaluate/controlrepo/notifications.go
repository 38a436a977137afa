package controlrepo

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// checkNotifications takes the document that they are written in.
func checkNotifications(node *document.Node, all []v1alpha1.Notification) error {
	if len(all) > limit.NotificationsPerDocument {
		return document.FieldErrorf("spec.notifications", "there are %d, which is over the limit of %d", len(all), limit.NotificationsPerDocument)
	}
	for i, one := range all {
		field := "spec.notifications." + strconv.Itoa(i)
		if err := values.CheckName(one.Name); err != nil {
			return document.FieldErrorf(field+".name", "%v", err)
		}
		if slices.ContainsFunc(all[:i], func(other v1alpha1.Notification) bool { return other.Name == one.Name }) {
			return document.FieldErrorf(field+".name", "another notification is named %s too", one.Name)
		}
		err := cmp.Or(checkChoice(field+".type", one.Type, v1alpha1.NotificationTypes()), checkSecretRef(field, one),
			checkNarrowing(field, node.Get("spec", "notifications").Items[i], one), checkEvents(field, one), checkMarking(field, one))
		if err != nil {
			return err
		}
	}
	return nil
}

func checkChoice[T ~string](field string, given T, choices []T) error {
	if slices.Contains(choices, given) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return document.FieldErrorf(field, "%q is not one of %s%s", given, strings.Join(names, ", "), values.SuggestIfLikely(string(given), slices.Values(names)))
}

func checkSecretRef(field string, one v1alpha1.Notification) error {
	switch {
	case one.SecretRef == nil && one.Type != v1alpha1.NotifyCommitStatus:
		return document.FieldErrorf(field, "a %s notification needs a secretRef, which names the Secret that has its url", one.Type)
	case one.SecretRef != nil && len(validation.IsDNS1123Subdomain(one.SecretRef.Name)) > 0:
		// It is not quoted, as it may be the address itself.
		return document.FieldErrorf(field+".secretRef.name", "must be the name of a Secret in the principal's namespace")
	}
	return nil
}

// checkNarrowing refuses a blank field, whose content is more likely lost, or indented wrongly, than meant to be the default.
func checkNarrowing(field string, node *document.Node, one v1alpha1.Notification) error {
	for _, member := range node.Fields {
		if member.Node.IsNull() || member.Node.IsList() && len(member.Node.Items) == 0 {
			return document.FieldErrorf(field+"."+member.Key, "it is blank; for the default, take it away")
		}
	}
	if key, blank := blankLabel(node.Get("clusters", "matchLabels")); blank {
		return document.FieldErrorf(field+".clusters", "the label %q has no value", key)
	}
	if _, err := values.NewSelector(one.Clusters); err != nil {
		return document.FieldErrorf(field+".clusters", "%v", err)
	}
	return nil
}

func checkEvents(field string, one v1alpha1.Notification) error {
	if len(one.Events) > 0 && one.Type == v1alpha1.NotifyCommitStatus {
		return document.FieldErrorf(field+".events", "a commitStatus has no events: it marks every commit")
	}
	for i, event := range one.Events {
		if err := checkChoice(fmt.Sprintf("%s.events.%d", field, i), event, v1alpha1.NotificationEvents()); err != nil {
			return err
		}
	}
	return nil
}

func checkMarking(field string, one v1alpha1.Notification) error {
	switch {
	case one.Type != v1alpha1.NotifyCommitStatus && one.Forge != "":
		return document.FieldErrorf(field+".forge", "it is only for a commitStatus")
	case one.Type != v1alpha1.NotifyCommitStatus && len(one.Repos) > 0:
		return document.FieldErrorf(field+".repos", "it is only for a commitStatus")
	}
	for i, text := range one.Repos {
		if _, err := tenancy.NewRepo(text); err != nil || strings.TrimPrefix(text, "!") == "" {
			return document.FieldErrorf(fmt.Sprintf("%s.repos.%d", field, i), "it is not a glob for URLs")
		}
	}
	if one.Forge == "" {
		return nil
	}
	return checkChoice(field+".forge", one.Forge, v1alpha1.Forges())
}
