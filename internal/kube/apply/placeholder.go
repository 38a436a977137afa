package apply

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/cert"
)

// filler says who may fill a placeholder.
type filler int

const (
	// byServer is never sent: Kubernetes fills it, in places without taking the field, and may refuse to empty it again.
	byServer filler = iota
	// byAnyone is sent until someone else has filled it, and byController until a program other than kubectl has.
	byAnyone
	byController
)

// placeholder is a field that a manifest leaves for another to fill. Any other empty value is meant, and is kept empty.
type placeholder struct {
	// path is separated by slashes, and each of its parts is a pattern.
	path     string
	filler   filler
	unfilled func(value any, object map[string]any) bool
}

var webhookPlaceholders = []placeholder{{"webhooks/*/clientConfig/caBundle", byAnyone, holdsNoCertificate}, {"webhooks/*/rules", byController, isEmpty}}

var placeholders = map[schema.GroupKind][]placeholder{
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}:                       {{"rules", byServer, isAggregated}},
	{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}:   webhookPlaceholders,
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}: webhookPlaceholders,
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:                           {{"spec/caBundle", byAnyone, holdsNoCertificate}},
	// With a dummy, a definition is never established.
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}: {{"spec/conversion/webhook/clientConfig/caBundle", byServer, holdsNoCertificate}},

	{Kind: "Secret"}:         {{"data/*", byAnyone, isEmpty}},
	{Kind: "ConfigMap"}:      {{"data/*.crt", byController, isEmpty}, {"data/*.pem", byController, isEmpty}},
	{Kind: "ServiceAccount"}: {{"secrets", byServer, isEmpty}, {"imagePullSecrets", byController, isEmpty}},
	{Kind: "Service"}: {
		{"spec/clusterIP", byServer, isEmpty}, {"spec/clusterIPs", byServer, isEmpty}, {"spec/ipFamilies", byServer, isEmpty},
		{"spec/ports/*/nodePort", byServer, isEmpty}, {"spec/healthCheckNodePort", byServer, isEmpty},
	},
	{Kind: "Endpoints"}:             {{"subsets", byAnyone, isEmpty}},
	{Kind: "PersistentVolumeClaim"}: {{"spec/volumeName", byServer, isEmpty}},
	{Kind: "PersistentVolume"}:      {{"spec/claimRef", byServer, isEmpty}},
	{Kind: "Pod"}:                   {{"spec/nodeName", byServer, isEmpty}},

	{Group: "discovery.k8s.io", Kind: "EndpointSlice"}: {{"endpoints", byAnyone, isEmpty}},
	{Group: "coordination.k8s.io", Kind: "Lease"}:      {{"spec/*", byAnyone, isEmpty}},
	{Group: "route.openshift.io", Kind: "Route"}:       {{"spec/host", byServer, isEmpty}},
}

func isEmpty(value any, _ map[string]any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil || value == "" || value == int64(0)
}

// isAggregated holds whatever the rules are, since Kubernetes writes over them.
func isAggregated(_ any, role map[string]any) bool { return role["aggregationRule"] != nil }

func holdsNoCertificate(value any, _ map[string]any) bool {
	text, isText := value.(string)
	bundle, err := base64.StdEncoding.DecodeString(text)
	if err != nil || !isText && value != nil {
		// That is a mistake, for the API server to refuse.
		return false
	}
	_, err = cert.ParseCertsPEM(bundle)
	return err != nil
}

func kindOf(object map[string]any) schema.GroupKind {
	return (&unstructured.Unstructured{Object: object}).GroupVersionKind().GroupKind()
}

// withoutServerFilled returns a manifest without the placeholders that are never sent.
func withoutServerFilled(manifest []byte) []byte {
	var head struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
	}
	if json.Unmarshal(manifest, &head) != nil {
		return manifest
	}
	known := placeholders[schema.FromAPIVersionAndKind(head.APIVersion, head.Kind).GroupKind()]
	var wanted map[string]any
	if !slices.ContainsFunc(known, func(p placeholder) bool { return p.filler == byServer }) || json.Unmarshal(manifest, &wanted) != nil {
		return manifest
	}
	yieldPlaceholders(wanted, nil)
	if encoded, err := json.Marshal(wanted); err == nil {
		return encoded
	}
	return manifest
}

// yieldPlaceholders takes out of wanted the placeholders that others have filled in the live object, which may be nil.
// It reports whether one is left that they may fill at any moment.
func yieldPlaceholders(wanted, live map[string]any) (open bool) {
	at := place{wanted: wanted, live: live, fields: map[string][]map[string]any{}}
	for _, entry := range managedFields(&unstructured.Unstructured{Object: live}) {
		manager, _ := entry["manager"].(string)
		fields, _ := entry["fieldsV1"].(map[string]any)
		at.fields[manager] = append(at.fields[manager], fields)
	}
	for _, p := range placeholders[kindOf(wanted)] {
		at.each(strings.Split(p.path, "/"), func(parent map[string]any, name string, field place) {
			switch {
			case !p.unfilled(field.wanted, wanted):
			case p.filler == byServer, !p.unfilled(field.live, live) && field.isFilledBy(p.filler):
				delete(parent, name)
			default:
				open = true
			}
		})
	}
	if status := at.member("status"); status.hasOtherManager() && !status.keepOurs() {
		delete(wanted, "status")
	}
	return open
}

// place is one field as the manifest has it, as it is live, and as each manager's FieldsV1 trees have it.
type place struct {
	wanted, live any
	fields       map[string][]map[string]any
}

func (p place) member(name string) place {
	next := place{fields: p.narrow(func(fields map[string]any) any { return fields["f:"+name] })}
	next.wanted, _ = descend(p.wanted, name)
	next.live, _ = descend(p.live, name)
	return next
}

// item pairs one of a list's items with the live one of the same name.
func (p place) item(wanted any) place {
	name, _ := descend(wanted, "name")
	items, _ := p.live.([]any)
	index := slices.IndexFunc(items, func(item any) bool {
		other, _ := descend(item, "name")
		text, isText := other.(string)
		return isText && name == text
	})
	if index < 0 {
		return place{wanted: wanted}
	}
	return place{wanted: wanted, live: items[index], fields: p.narrow(func(fields map[string]any) any {
		for element, children := range fields {
			if _, token := locate(p.live, element); token == strconv.Itoa(index) {
				return children
			}
		}
		return nil
	})}
}

func (p place) narrow(pick func(fields map[string]any) any) map[string][]map[string]any {
	narrowed := map[string][]map[string]any{}
	for manager, trees := range p.fields {
		for _, fields := range trees {
			if children, owns := pick(fields).(map[string]any); owns {
				narrowed[manager] = append(narrowed[manager], children)
			}
		}
	}
	return narrowed
}

// each visits the manifest's fields that the patterns name.
func (p place) each(patterns []string, visit func(parent map[string]any, name string, field place)) {
	items, _ := p.wanted.([]any)
	for i := 0; i < len(items) && len(patterns) > 1; i++ {
		p.item(items[i]).each(patterns[1:], visit)
	}
	members, _ := p.wanted.(map[string]any)
	for name := range members {
		switch matches, _ := path.Match(patterns[0], name); {
		case matches && len(patterns) > 1:
			p.member(name).each(patterns[1:], visit)
		case matches:
			visit(members, name, p.member(name))
		}
	}
}

func (p place) hasOtherManager() bool {
	return len(p.fields) > 1 || len(p.fields) == 1 && p.fields[FieldManager] == nil
}

// isFilledBy is false for a value that is Hubward's alone: that came from git, which has emptied it since.
func (p place) isFilledBy(who filler) bool {
	if who == byAnyone {
		return p.hasOtherManager() || len(p.fields) == 0
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.fields)), func(manager string) bool {
		return manager != FieldManager && !strings.HasPrefix(manager, "kubectl")
	})
}

// keepOurs leaves in a status only what its controller has neither changed nor removed, and reports whether that is anything.
func (p place) keepOurs() bool {
	members, isMap := p.wanted.(map[string]any)
	if p.fields[FieldManager] == nil || !isMap {
		return p.fields[FieldManager] != nil && !p.hasOtherManager()
	}
	for name := range members {
		if !p.member(name).keepOurs() {
			delete(members, name)
		}
	}
	return len(members) > 0
}
