package reconcile

import (
	"errors"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// clients share one connection to the API server.
type clients struct {
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	core      corev1client.CoreV1Interface
}

func newClients(cluster *rest.Config) (c clients, err error) {
	cluster = rest.CopyConfig(cluster)
	// The API server's own fairness rules pace the agent, and the number of requests in flight is bounded.
	cluster.QPS, cluster.RateLimiter, cluster.Timeout = -1, nil, 0
	cluster.WarningHandlerWithContext = rest.NoWarnings{}
	transport, err := rest.HTTPClientFor(cluster)
	if err != nil {
		return c, fmt.Errorf("setting up the connection to the API server: %w", err)
	}
	var errs [4]error
	c.dynamic, errs[0] = newDynamicClient(cluster, transport)
	c.metadata, errs[1] = metadata.NewForConfigAndClient(cluster, transport)
	c.discovery, errs[2] = discovery.NewDiscoveryClientForConfigAndClient(cluster, transport)
	c.core, errs[3] = corev1client.NewForConfigAndClient(cluster, transport)
	if err := errors.Join(errs[:]...); err != nil {
		return c, fmt.Errorf("setting up the API server's clients: %w", err)
	}
	return c, nil
}

func newDynamicClient(cluster *rest.Config, transport *http.Client) (dynamic.Interface, error) {
	config := dynamic.ConfigFor(cluster)
	config.GroupVersion, config.ContentType, config.AcceptContentTypes = nil, runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = directSerializer{config.NegotiatedSerializer}
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, transport)
	return dynamic.New(client), err
}

type directSerializer struct{ runtime.NegotiatedSerializer }

func (s directSerializer) SupportedMediaTypes() []runtime.SerializerInfo {
	info, _ := runtime.SerializerInfoForMediaType(s.NegotiatedSerializer.SupportedMediaTypes(), runtime.ContentTypeJSON)
	stream := *info.StreamSerializer
	info.Serializer, stream.Serializer, info.StreamSerializer = directDecoder{info.Serializer}, directDecoder{stream.Serializer}, &stream
	return []runtime.SerializerInfo{info}
}

// directDecoder decodes objects and watch events in one go. client-go reads each several times over to learn its
// type, and every applied object comes back twice: as the answer, and on the watch.
type directDecoder struct{ runtime.Serializer }

func (d directDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if event, isEvent := into.(*metav1.WatchEvent); isEvent {
		return event, nil, json.Unmarshal(data, event)
	}
	object, isObject := into.(*unstructured.Unstructured)
	if into == nil {
		object, isObject = &unstructured.Unstructured{}, true
	}
	if isObject && json.Unmarshal(data, &object.Object) == nil {
		// A Status carries an error, and needs its own type.
		if kind := object.GroupVersionKind(); kind.Kind != "" && kind.Kind != "Status" {
			return object, &kind, nil
		}
	}
	return d.Serializer.Decode(data, defaults, into)
}
