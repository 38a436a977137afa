package checks

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/hubward/hubward/internal/kube/serviceport"
)

// addressesOf returns at least one HOST:PORT at which a service is ready. The API server's proxy would reach only pods,
// and a cluster IP works only where kube-proxy runs, so the agent dials the endpoints itself.
func addressesOf(ctx context.Context, kube kubernetes.Interface, name serviceport.Name) ([]string, error) {
	service, err := kube.CoreV1().Services(name.Namespace).Get(ctx, name.Service, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("service %s cannot be read: %w", name, err)
	}
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		return []string{hostPort(service.Spec.ExternalName, name.Port)}, nil
	}
	at := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
		return port.Port == name.Port && port.Protocol == corev1.ProtocolTCP
	})
	if at < 0 {
		return nil, fmt.Errorf("service %s/%s has no TCP port %d", name.Namespace, name.Service, name.Port)
	}

	portName := service.Spec.Ports[at].Name
	listed, err := kube.DiscoveryV1().EndpointSlices(name.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + name.Service})
	var addresses []string
	if err == nil {
		addresses = inSlices(listed.Items, portName)
	}
	if err == nil && len(listed.Items) == 0 {
		addresses, err = inEndpoints(ctx, kube, name, portName)
	}
	if err != nil {
		return nil, fmt.Errorf("the endpoints of service %s cannot be read: %w", name, err)
	} else if len(addresses) == 0 {
		return nil, fmt.Errorf("service %s has no ready endpoint", name)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

func inSlices(all []discoveryv1.EndpointSlice, portName string) (addresses []string) {
	for _, slice := range all {
		at := slices.IndexFunc(slice.Ports, func(port discoveryv1.EndpointPort) bool {
			return port.Port != nil && ptr.Deref(port.Name, "") == portName
		})
		for _, endpoint := range slice.Endpoints {
			if at >= 0 && len(endpoint.Addresses) > 0 && ptr.Deref(endpoint.Conditions.Ready, true) {
				addresses = append(addresses, hostPort(endpoint.Addresses[0], *slice.Ports[at].Port))
			}
		}
	}
	return addresses
}

// inEndpoints reads Endpoints that someone wrote by hand, and that no controller has mirrored to a slice.
func inEndpoints(ctx context.Context, kube kubernetes.Interface, name serviceport.Name, portName string) (addresses []string, err error) {
	endpoints, err := kube.CoreV1().Endpoints(name.Namespace).Get(ctx, name.Service, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, subset := range endpoints.Subsets {
		at := slices.IndexFunc(subset.Ports, func(port corev1.EndpointPort) bool { return port.Name == portName })
		for i := 0; at >= 0 && i < len(subset.Addresses); i++ {
			addresses = append(addresses, hostPort(subset.Addresses[i].IP, subset.Ports[at].Port))
		}
	}
	return addresses, nil
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }
