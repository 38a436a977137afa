package simnode

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

// balancerRetry is how soon a Service is looked at again, in case its write failed.
const balancerRetry = 5 * time.Second

// balanceLoad gives each Service of type LoadBalancer an address, until ctx ends.
func balanceLoad(ctx context.Context, client corev1client.CoreV1Interface, log logrus.FieldLogger) error {
	assign := func(item any) {
		service := item.(*corev1.Service)
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Status.LoadBalancer.Ingress) > 0 {
			return
		}
		address := []byte(`{"status": {"loadBalancer": {"ingress": [{"hostname": "localhost"}]}}}`)
		if _, err := client.Services(service.Namespace).Patch(ctx, service.Name, types.MergePatchType, address, metav1.PatchOptions{}, "status"); err != nil {
			log.WithError(err).WithField("service", service.Name).Warn("The simulated node will try this Service again")
		}
	}
	source := cache.NewListWatchFromClient(client.RESTClient(), "services", metav1.NamespaceAll, fields.Everything())
	informer := cache.NewSharedInformer(source, &corev1.Service{}, balancerRetry)
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: assign, UpdateFunc: func(_, item any) { assign(item) }}); err != nil {
		return err
	}
	informer.RunWithContext(ctx)
	return nil
}
