package access

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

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
