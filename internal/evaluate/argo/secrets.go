package argo

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
)

// ClusterSelector selects the Secrets in which Argo CD keeps its clusters.
const ClusterSelector = SecretTypeLabel + "=cluster"

// ParseSecrets returns the cluster Secrets among the documents of a file. No error repeats what a Secret holds.
func ParseSecrets(file string, content []byte) ([]corev1.Secret, error) {
	documents, err := document.Parse(file, content)
	if err != nil {
		return nil, err
	}
	var secrets []corev1.Secret
	for _, outer := range documents {
		for _, node := range outer.Objects() {
			// The items of a SecretList have no kind.
			if cmp.Or(node.Get("kind").Text(), "Secret") != "Secret" || node.Get("metadata", "labels", SecretTypeLabel).Text() != "cluster" {
				continue
			}
			about := node.Get("metadata").Map()
			secret := corev1.Secret{Data: map[string][]byte{}}
			secret.Name, secret.Labels, secret.Annotations = node.Get("metadata", "name").Text(), scalars(about["labels"]), scalars(about["annotations"])
			for key, encoded := range scalars(node.Map()["data"]) {
				if secret.Data[key], err = base64.StdEncoding.DecodeString(encoded); err != nil {
					return nil, node.Get("data", key).Errorf("data.%s of Secret %s is not base64; plain text goes in stringData", key, secret.Name)
				}
			}
			for key, text := range scalars(node.Map()["stringData"]) {
				secret.Data[key] = []byte(text)
			}
			secrets = append(secrets, secret)
		}
	}
	return secrets, nil
}

// entryOf returns a cluster's name and its entry in the cluster map. It is the reverse of clusterOf.
func entryOf(secret *corev1.Secret) (name string, entry values.Map, err error) {
	server, err := url.Parse(strings.TrimSpace(string(secret.Data["server"])))
	if err != nil || server.Host == "" {
		return "", nil, fmt.Errorf("the server of Secret %s is not a URL", secret.Name)
	}
	server.User = nil
	written := cmp.Or(strings.TrimSpace(string(secret.Data["name"])), secret.Name)
	if name = values.Normalize(written); values.CheckName(name) != nil {
		name = values.Normalize(strings.ReplaceAll(written, ".", "-"))
	}
	if err := values.CheckName(name); err != nil {
		return "", nil, fmt.Errorf("the cluster of Secret %s: %w", secret.Name, err)
	}

	entry = values.Map{serverKey: server.String()}
	extras, clashing, annotations := values.Map{}, values.Map{}, values.Map{}
	if name != written {
		extras["name"] = written
	}
	if project := string(secret.Data["project"]); project != "" {
		extras["project"] = project
	}
	if namespaces := strings.Fields(strings.ReplaceAll(string(secret.Data["namespaces"]), ",", " ")); len(namespaces) > 0 {
		extras["namespaces"], extras["clusterResources"] = namespaces, string(secret.Data["clusterResources"]) == "true"
	}
	for key, text := range secret.Labels {
		if slices.Contains([]string{generator.ClusterKey, serverKey, annotationsKey, extrasKey, "project"}, key) {
			clashing[key] = text
		} else if key != SecretTypeLabel {
			entry[key] = text
		}
	}
	credentials := credentialsIn(secret.Data["config"])
	for key, text := range secret.Annotations {
		if !slices.Contains(copyAnnotations, key) && !slices.ContainsFunc(credentials, func(one string) bool { return strings.Contains(text, one) }) {
			annotations[key] = text
		}
	}
	setUnlessEmpty(extras, "labels", clashing)
	setUnlessEmpty(entry, extrasKey, extras)
	setUnlessEmpty(entry, annotationsKey, annotations)
	return name, entry, nil
}

func setUnlessEmpty(into values.Map, key string, members values.Map) {
	if len(members) > 0 {
		into[key] = members
	}
}

// copyAnnotations are those in which tools keep a copy of the whole object, credentials included.
var copyAnnotations = []string{lastAppliedAnnotation, "kapp.k14s.io/original", "objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied"}

// credentialsIn returns the texts by which a copy of a Secret's config would be known.
func credentialsIn(config []byte) []string {
	var parsed values.Map
	if json.Unmarshal(config, &parsed) == nil && len(parsed) == 0 || len(config) == 0 {
		return nil
	}
	credentials := []string{string(config), base64.StdEncoding.EncodeToString(config)}
	for key, value := range flatten(parsed) {
		text := values.Text(value)
		if text != "" && (key == "password" || key == "bearerToken" || key == "tlsClientConfig.keyData") {
			credentials = append(credentials, text)
		}
	}
	return credentials
}
