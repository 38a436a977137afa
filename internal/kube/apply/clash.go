package apply

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// ClashError says that a manifest is valid but for something that only one object may have, and that leaving ones hold.
type ClashError struct{ Holders []Holder }

// Holder is such an object, of the manifest's kind. Holds says what it has, as in "node port 30080".
type Holder struct {
	types.NamespacedName
	Holds string
}

func (e *ClashError) Error() string {
	return fmt.Sprintf("%s holds %s", e.Holders[0].Name, e.Holders[0].Holds)
}

const globalDefault = "the place of the global default"

// exclusives take out of a manifest what a live object of the same kind holds and no other can, and say what that is.
var exclusives = map[schema.GroupKind]func(wanted, live map[string]any) string{
	{Kind: "Service"}: cedeAddresses,
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}: func(wanted, live map[string]any) string {
		if wanted["globalDefault"] != true || live["globalDefault"] != true {
			return ""
		}
		delete(wanted, "globalDefault")
		return globalDefault
	},
}

// Holdings says what a manifest asks for that no other object can have, as in "node port 30080".
func Holdings(kind schema.GroupKind, manifest []byte) (holds []string) {
	var wanted map[string]any
	if exclusives[kind] == nil || json.Unmarshal(manifest, &wanted) != nil {
		return nil
	}
	eachNodePort(wanted, func(_ map[string]any, _ string, port int64) {
		if port != 0 {
			holds = append(holds, fmt.Sprint("node port ", port))
		}
	})
	for _, address := range clusterIPs(wanted) {
		holds = append(holds, "cluster IP "+address)
	}
	if wanted["globalDefault"] == true {
		holds = append(holds, globalDefault)
	}
	return holds
}

func cedeAddresses(wanted, live map[string]any) (holds string) {
	var held []int64
	eachNodePort(live, func(_ map[string]any, _ string, port int64) { held = append(held, port) })
	eachNodePort(wanted, func(parent map[string]any, field string, port int64) {
		if slices.Contains(held, port) {
			delete(parent, field)
			holds = fmt.Sprint("node port ", port)
		}
	})
	theirs := clusterIPs(live)
	for _, address := range clusterIPs(wanted) {
		if spec, _ := wanted["spec"].(map[string]any); slices.Contains(theirs, address) {
			delete(spec, "clusterIP")
			delete(spec, "clusterIPs")
			holds = "cluster IP " + address
		}
	}
	return holds
}

func eachNodePort(service map[string]any, visit func(parent map[string]any, field string, port int64)) {
	spec, _ := service["spec"].(map[string]any)
	if port, set := spec["healthCheckNodePort"].(int64); set {
		visit(spec, "healthCheckNodePort", port)
	}
	ports, _ := spec["ports"].([]any)
	for _, item := range ports {
		members, _ := item.(map[string]any)
		if port, set := members["nodePort"].(int64); set {
			visit(members, "nodePort", port)
		}
	}
}

func clusterIPs(service map[string]any) (addresses []string) {
	spec, _ := service["spec"].(map[string]any)
	all, _ := spec["clusterIPs"].([]any)
	for _, item := range append(slices.Clip(all), spec["clusterIP"]) {
		if address, _ := item.(string); address != "" && address != "None" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// cedeToLeaving takes out of wanted what the request's leaving objects hold, and returns those.
func (c *Client) cedeToLeaving(ctx context.Context, request Request, wanted map[string]any) (holders []Holder, err error) {
	cede, listed := exclusives[kindOf(wanted)], map[string]bool{}
	for _, leaving := range request.Leaving {
		if cede == nil || listed[leaving.Namespace] {
			continue
		}
		listed[leaving.Namespace] = true
		list, err := c.around.Resource(request.Resource).Namespace(leaving.Namespace).List(ctx, metav1.ListOptions{LabelSelector: LabelAgent})
		if err != nil {
			return nil, fmt.Errorf("looking for an object in its way: %w", err)
		}
		for _, live := range list.Items {
			name := types.NamespacedName{Namespace: live.GetNamespace(), Name: live.GetName()}
			if !slices.Contains(request.Leaving, name) {
				continue
			}
			if holds := cede(wanted, live.Object); holds != "" {
				holders = append(holders, Holder{NamespacedName: name, Holds: holds})
			}
		}
	}
	return holders, nil
}
