package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/testkit/localcluster"
)

// giveKeys makes each demo-keys/NAME.agekey of the repo the Secret NAME in an agent's namespace, as an operator would.
func (d *demo) giveKeys(ctx context.Context, cluster *localcluster.Cluster, namespace string) error {
	client, err := corev1client.NewForConfig(cluster.Config())
	if err != nil {
		return err
	}
	dir := filepath.Join(d.path(repoDir), "demo-keys")
	entries, _ := os.ReadDir(dir) // Most repos have none.
	for _, entry := range entries {
		name, isKey := strings.CutSuffix(entry.Name(), ".agekey")
		if !isKey {
			continue
		}
		key, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"demo.agekey": key}}
		if _, err := client.Secrets(namespace).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
