package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/evaluate/argo"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/forge"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// forgeAccess is the Secrets and ConfigMaps that pullRequest and scmProvider generators name, as the principal needs them.
type forgeAccess struct {
	secrets    map[string]*corev1.Secret
	configMaps map[string]*corev1.ConfigMap
	// sites has the forge that each Secret was given as its url.
	sites map[string]string
	notes []string
}

// readForgeAccess binds each Secret to the forge that Argo CD sends it to today, and to no other.
func readForgeAccess(ctx context.Context, core corev1client.CoreV1Interface, namespace string, documents []argo.Live) *forgeAccess {
	a := &forgeAccess{secrets: map[string]*corev1.Secret{}, configMaps: map[string]*corev1.ConfigMap{}, sites: map[string]string{}}
	for _, set := range documents {
		for _, target := range set.Forges() {
			var err error
			switch {
			case cmp.Or(target.AppSecret, target.Token.SecretName, target.CA.ConfigMapName) == "":
			case set.GetNamespace() != namespace:
				err = errors.New("it is in another namespace")
			case set.GeneratorsFail():
				err = errors.New("they fail in Argo CD, which may be refusing to send them")
			default:
				err = cmp.Or(a.addSecret(ctx, core.Secrets(namespace), target), a.addAuthorities(ctx, core.ConfigMaps(namespace), target.CA.ConfigMapName))
			}
			if err != nil {
				a.notes = append(a.notes, fmt.Sprintf("The credentials of the generators of ApplicationSet %s are not carried over: %v.", set.GetName(), err))
			}
		}
	}
	a.notes = slices.Compact(a.notes)
	return a
}

func (a *forgeAccess) addAuthorities(ctx context.Context, all corev1client.ConfigMapInterface, name string) error {
	if name == "" || a.configMaps[name] != nil {
		return nil
	}
	found, err := all.Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		a.configMaps[name] = &corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Name: name}, Data: found.Data}
	}
	return err
}

func (a *forgeAccess) addSecret(ctx context.Context, all corev1client.SecretInterface, target source.ForgeTarget) error {
	name := cmp.Or(target.AppSecret, target.Token.SecretName)
	if name == "" {
		return nil
	} else if strings.Contains(name+target.Token.Key+target.API, "{{") {
		return errors.New("a template chooses the Secret or the forge")
	}
	site, err := forge.Site(target.Forge, target.API)
	if err != nil {
		return err
	}
	found, err := all.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if a.secrets[name] == nil {
		a.secrets[name] = portable(found)
	}
	data := a.secrets[name].Data
	if target.AppSecret == "" && !repoaccess.IsRepositorySecret(found) {
		// Such a Secret may hold anything else, as argocd-secret does.
		if data[target.Token.Key] = found.Data[target.Token.Key]; cmp.Or(a.sites[name], site) != site {
			return fmt.Errorf("the Secret %s is for %s already, so %s needs one of its own", name, a.sites[name], site)
		}
		a.sites[name], data["url"] = site, []byte(site)
	}
	if address, err := url.Parse(site); err == nil && repoaccess.InClear(address) {
		data[repoaccess.PlainHTTPKey] = []byte("true")
	}
	if target.Insecure && a.sites[name] != "" {
		data["insecure"] = []byte("true")
	}
	return nil
}

// portable keeps all of a repository Secret, and of any other only its name.
func portable(secret *corev1.Secret) *corev1.Secret {
	copied := &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: secret.Name}, Data: map[string][]byte{}}
	if repoaccess.IsRepositorySecret(secret) {
		copied.Labels = map[string]string{argo.SecretTypeLabel: secret.Labels[argo.SecretTypeLabel]}
		maps.Copy(copied.Data, secret.Data)
	}
	return copied
}

// carry writes the objects to a file that only its owner can read, or with no file says how. It returns what to tell the user.
func (a *forgeAccess) carry(file string) ([]string, error) {
	var objects []any
	var names []string
	for _, name := range slices.Sorted(maps.Keys(a.secrets)) {
		objects, names = append(objects, a.secrets[name]), append(names, strings.TrimSuffix("Secret "+name+" for "+a.sites[name], " for "))
	}
	for _, name := range slices.Sorted(maps.Keys(a.configMaps)) {
		objects, names = append(objects, a.configMaps[name]), append(names, "ConfigMap "+name)
	}
	switch {
	case len(objects) == 0 && file != "":
		return append(a.notes, "No generator's credentials were found, so "+file+" was not written."), nil
	case len(objects) == 0:
		return a.notes, nil
	case file == "":
		return append(a.notes, "Generators use "+strings.Join(names, ", ")+". --forge-secrets FILE writes them as the principal needs them."), nil
	}
	content, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	if err == nil {
		err = writePrivate(file, content)
	}
	return append(a.notes, fmt.Sprintf("%s has %s. Apply it in the principal's namespace, and do not commit it.", file, strings.Join(names, ", "))), err
}

func writePrivate(name string, content []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists: remove it, or name another file", name)
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
