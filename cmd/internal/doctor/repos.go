package doctor

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// examineRepos reads the repository Secrets as the principal does, and asks no server.
func (r *Report) examineRepos(ctx context.Context, client *hub.Client) {
	core := client.Kube.CoreV1()
	var secrets []*corev1.Secret
	for _, selector := range repoaccess.Selectors() {
		listed, err := core.Secrets(client.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			r.add(Repos, Warning, "the repository Secrets were not examined: %v", err)
			return
		}
		for i := range listed.Items {
			secrets = append(secrets, &listed.Items[i])
		}
	}
	configMaps, err := core.ConfigMaps(client.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		r.add(Repos, Warning, "the repository Secrets were not examined: %v", err)
		return
	}
	findings, count := repoaccess.Examine(secrets, func(name string) (*corev1.ConfigMap, bool) {
		for i := range configMaps.Items {
			if configMaps.Items[i].Name == name {
				return &configMaps.Items[i], true
			}
		}
		return nil, false
	})
	for _, finding := range findings {
		verdict := Warning
		if finding.Fatal {
			verdict = Failed
		}
		r.add(Repos, verdict, "%s", finding.Message)
	}
	if len(findings) == 0 && count > 0 {
		r.add(Repos, OK, "every repository Secret can be used (%d)", count)
	}
}
