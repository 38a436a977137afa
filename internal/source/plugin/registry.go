// Package plugin reads the operator's registrations of plugins, and calls HTTP plugins by Argo CD's protocol.
package plugin

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const defaultTimeout = 30 * time.Second

// Command is a checked ExecPlugin.
type Command struct {
	Args    []string
	Env     map[string]string
	Timeout time.Duration
}

// Registry is the documents of a plugins file, by name. The zero value is empty.
type Registry struct {
	ConfigMaps map[string]*corev1.ConfigMap
	Secrets    map[string]*corev1.Secret
	Commands   map[string]Command
}

// Objects lets the registry stand in for the hub's objects.
func (r Registry) Objects(where string) Objects {
	return Objects{
		ConfigMap: func(name string) (*corev1.ConfigMap, bool) { return r.ConfigMaps[name], r.ConfigMaps[name] != nil },
		Secret:    func(name string) (*corev1.Secret, bool) { return r.Secrets[name], r.Secrets[name] != nil },
		Where:     where,
	}
}

// ReadFile reads a file of ConfigMap, Secret and ExecPlugin documents.
func ReadFile(file string) (Registry, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return Registry{}, fmt.Errorf("reading the plugins file: %w", err)
	}
	return Parse(file, content)
}

// Parse is ReadFile for content at hand. Its errors give file and line, and quote no value of a Secret.
func Parse(file string, content []byte) (Registry, error) {
	documents, err := document.Parse(file, content)
	if err != nil {
		return Registry{}, err
	}
	registry := Registry{map[string]*corev1.ConfigMap{}, map[string]*corev1.Secret{}, map[string]Command{}}
	firstLines := map[[2]string]int{}
	for _, node := range unwrapLists(documents) {
		kind, name := node.Get("kind").Text(), node.Get("metadata", "name").Text()
		switch kind {
		case "ConfigMap":
			registry.ConfigMaps[name], err = decodeConfigMap(node)
		case "Secret":
			registry.Secrets[name], err = decodeSecret(node)
		case v1alpha1.KindExecPlugin:
			registry.Commands[name], err = decodeCommand(node)
		default:
			err = document.Errorf(file, node.LineOf("kind"), "the kind is %q, and must be ConfigMap, Secret or ExecPlugin", kind)
		}
		if first, repeated := firstLines[[2]string{kind, name}]; err == nil && repeated {
			err = fmt.Errorf("there is a %s named %s already, on line %d", kind, name, first)
		} else if err == nil && name == "" {
			err = fmt.Errorf("this %s has no metadata.name", kind)
		}
		if err != nil {
			return Registry{}, node.Blame(err)
		}
		firstLines[[2]string{kind, name}] = node.Line
	}
	return registry, nil
}

// unwrapLists lets the output of `kubectl get -o yaml` serve as it is.
func unwrapLists(documents []*document.Node) []*document.Node {
	var all []*document.Node
	for _, node := range documents {
		if items := node.Get("items"); node.Get("kind").Text() == "List" && items.IsList() {
			all = append(all, items.Items...)
		} else {
			all = append(all, node)
		}
	}
	return all
}

// kubeObject has the fields of ConfigMaps and Secrets. Their metadata is Kubernetes' business, and is not checked.
type kubeObject struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   v1alpha1.Values   `json:"metadata"`
	Type       string            `json:"type"`
	Immutable  bool              `json:"immutable"`
	Data       map[string]string `json:"data"`
	StringData map[string]string `json:"stringData"`
	BinaryData map[string]string `json:"binaryData"`
}

func decodeConfigMap(node *document.Node) (*corev1.ConfigMap, error) {
	var object kubeObject
	err := document.Decode(node.Value, &object)
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: node.Get("metadata", "name").Text()}, Data: object.Data}, err
}

func decodeSecret(node *document.Node) (*corev1.Secret, error) {
	var object kubeObject
	if err := document.Decode(node.Value, &object); err != nil {
		return nil, err
	}
	secret := &corev1.Secret{Type: corev1.SecretType(object.Type), Data: map[string][]byte{}}
	secret.Name, secret.Labels = node.Get("metadata", "name").Text(), map[string]string{}
	for label := range node.Get("metadata", "labels").Map() {
		secret.Labels[label] = node.Get("metadata", "labels", label).Text()
	}
	for key, encoded := range object.Data {
		var err error
		if secret.Data[key], err = base64.StdEncoding.DecodeString(encoded); err != nil {
			return nil, document.Errorf(node.File, node.LineOf("data", key), "data.%s is not base64; plain text goes under stringData", key)
		}
	}
	for key, text := range object.StringData {
		secret.Data[key] = []byte(text)
	}
	return secret, nil
}

func decodeCommand(node *document.Node) (Command, error) {
	var written v1alpha1.ExecPlugin
	if err := document.Decode(node.Value, &written); err != nil {
		return Command{}, err
	}
	blame := func(err error, path ...string) (Command, error) {
		return Command{}, document.Errorf(node.File, node.LineOf(path...), "%s %v", strings.Join(path, "."), err)
	}
	command := Command{Args: written.Spec.Command, Env: written.Spec.Env, Timeout: defaultTimeout}
	if written.APIVersion != v1alpha1.GroupVersion.String() {
		return blame(fmt.Errorf("must be %s", v1alpha1.GroupVersion), "apiVersion")
	}
	if len(command.Args) == 0 || command.Args[0] == "" {
		return blame(errors.New("must name a program"), "spec", "command")
	}
	if written.Spec.Timeout != "" {
		var err error
		if command.Timeout, err = parseTimeout(written.Spec.Timeout); err != nil {
			return blame(err, "spec", "timeout")
		}
	}
	return command, nil
}

// parseTimeout reads a duration, or a number of seconds.
func parseTimeout(text string) (time.Duration, error) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 || timeout > limit.PluginTime {
		return 0, fmt.Errorf("must be a number of seconds or a duration such as 90s, above zero and within the limit of %s", limit.PluginTime)
	}
	return timeout, nil
}
