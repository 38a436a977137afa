package kubeschema

import (
	"maps"
	"path"
	"reflect"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// apiService spares the binary the aggregator's module.
type apiService struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Service *struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      int32  `json:"port"`
		} `json:"service"`
		Group                 string `json:"group"`
		Version               string `json:"version"`
		InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify"`
		CABundle              []byte `json:"caBundle"`
		GroupPriorityMinimum  int32  `json:"groupPriorityMinimum"`
		VersionPriority       int32  `json:"versionPriority"`
	} `json:"spec"`
	Status struct {
		Conditions []apiextensionsv1.CustomResourceDefinitionCondition `json:"conditions"`
	} `json:"status"`
}

// goTypeOf returns the type that an API server decodes a kind into, or nil for one that client-go has dropped.
func goTypeOf(kind schema.GroupVersionKind) reflect.Type {
	switch kind {
	case apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"):
		return reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	case schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}:
		return reflect.TypeFor[apiService]()
	}
	return scheme.Scheme.AllKnownTypes()[kind]
}

// form is what checking needs of a struct or a string type.
type form struct {
	fields map[string]reflect.Type
	// changed has the fields that some releases lack, this program's among them.
	changed map[string]fieldRow
	enum    []string
}

// forms has a *form for each reflect.Type that has been asked for.
var forms sync.Map

func formOf(goType reflect.Type) *form {
	if known, found := forms.Load(goType); found {
		return known.(*form)
	}
	group, version := path.Split(goType.PkgPath())
	name := path.Base(group) + "/" + version + "." + goType.Name()
	made := &form{fields: map[string]reflect.Type{}, changed: map[string]fieldRow{}, enum: history().enums[name]}
	for _, row := range history().fields[name] {
		made.changed[row.key] = row
	}
	if goType.Kind() == reflect.Struct {
		for field := range goType.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
				made.fields[key] = field.Type
			} else if field.Anonymous {
				maps.Copy(made.fields, formOf(pointedTo(field.Type)).fields)
			}
		}
	}
	forms.Store(goType, made)
	return made
}

func pointedTo(goType reflect.Type) reflect.Type {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	return goType
}
