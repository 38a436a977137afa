// Package serviceport reads the name of one port of a Service, as checks, Projects and an agent's flag write it.
package serviceport

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Name is NAMESPACE/NAME:PORT. Each has one spelling, so names may be compared as text.
type Name struct {
	Namespace, Service string
	Port               int32
}

// Parse reads a Name.
func Parse(text string) (Name, error) {
	namespace, rest, _ := strings.Cut(text, "/")
	service, digits, _ := strings.Cut(rest, ":")
	port, err := strconv.ParseUint(digits, 10, 16)
	name := Name{namespace, service, int32(port)}
	if err != nil || port == 0 || name.String() != text || len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Label(service)) > 0 {
		return Name{}, fmt.Errorf("%.150q is not NAMESPACE/NAME:PORT with the port as a number, such as monitoring/prometheus:9090", text)
	}
	return name, nil
}

func (n Name) String() string { return fmt.Sprintf("%s/%s:%d", n.Namespace, n.Service, n.Port) }
