package render

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/hubward/hubward/internal/render/bundle"
)

// The annotations by which a plugin's object asks for what a built-in generator's gets, and Kustomize's own for the first.
const (
	needsHash       = "kustomize.config.k8s.io/needs-hash"
	behavior        = "kustomize.config.k8s.io/behavior"
	needsHashSuffix = konfig.ConfigAnnoDomain + "/needsHashSuffix"
)

// ksopsRun does the work of the KSOPS generators of one kustomization, on a disk whose files have been decrypted.
type ksopsRun struct {
	*types.Kustomization
	disk    *memoryDisk
	dir     string
	factory *resource.Factory
	// written counts the files that it has added to the disk.
	written int
}

// runKSOPS leaves each kustomization with the objects of its KSOPS generators in their place.
func (d *memoryDisk) runKSOPS() error {
	for _, dir := range slices.Sorted(maps.Keys(d.dirs)) {
		own, file, err := d.kustomization(dir)
		if err != nil || len(own.Generators) == 0 {
			continue // Not every directory is a kustomization.
		}
		run := &ksopsRun{Kustomization: own, disk: d, dir: dir, factory: provider.NewDefaultDepProvider().GetResourceFactory()}
		for i, entry := range own.Generators {
			if own.Generators[i], err = run.entry(entry); err != nil {
				return d.problem(strings.TrimPrefix(file, repoRoot+"/"), fmt.Errorf("ksops: %w", err))
			}
		}
		if d.files[file], err = json.Marshal(own); err != nil {
			return err
		}
	}
	return nil
}

// entry returns what is left of one of the kustomization's generators.
func (k *ksopsRun) entry(entry string) (string, error) {
	text, isFile := k.disk.files[path.Join(k.dir, entry)]
	if !isFile {
		text = []byte(entry)
	}
	configs, _ := k.factory.SliceFromBytes(text) // A directory has none.
	var others []*resource.Resource
	for _, config := range configs {
		generator, err := bundle.KSOPSOf(config)
		if generator != nil {
			err = k.generate(generator)
		} else {
			others = append(others, config)
		}
		if err != nil {
			return "", err
		}
	}
	if len(others) == len(configs) {
		return entry, nil
	}
	rest, err := appendResources(nil, others)
	return k.write(rest), err
}

func (k *ksopsRun) read(name string) []byte { return k.disk.files[path.Join(k.dir, name)] }

// write returns the name of a new file beside the kustomization.
func (k *ksopsRun) write(data []byte) string {
	k.written++
	name := fmt.Sprintf(".hubward-ksops-%d", k.written)
	k.disk.add(path.Join(k.dir, name), data)
	return name
}

func (k *ksopsRun) generate(generator *bundle.KSOPS) error {
	var manifests [][]byte
	for _, name := range generator.Files {
		manifests = append(manifests, k.read(name))
	}
	for _, secret := range generator.SecretFrom {
		made, err := k.secret(secret)
		if err != nil {
			return err
		}
		manifests = append(manifests, made)
	}
	for _, text := range manifests {
		objects, err := k.factory.SliceFromBytes(text)
		if err != nil {
			return err
		}
		for _, object := range objects {
			if err := k.add(object); err != nil {
				return err
			}
		}
	}
	return nil
}

// secretData has the fields of a Secret or a ConfigMap that its generator sets.
type secretData struct {
	Type       string            `json:"type,omitempty"`
	Data       map[string]string `json:"data,omitempty"`
	StringData map[string]string `json:"stringData,omitempty"`
}

func (k *ksopsRun) secret(from bundle.KSOPSSecret) ([]byte, error) {
	content := secretData{from.Type, map[string]string{}, map[string]string{}}
	for _, entry := range from.Files {
		key, name := bundle.KeyAndPath(entry)
		content.StringData[key] = string(k.read(name))
	}
	for _, entry := range from.BinaryFiles {
		key, name := bundle.KeyAndPath(entry)
		content.Data[key] = base64.StdEncoding.EncodeToString(k.read(name))
	}
	for _, name := range from.Envs {
		pairs, err := godotenv.UnmarshalBytes(k.read(name))
		if err != nil {
			return nil, fmt.Errorf("%q is not a valid dotenv file", name)
		}
		maps.Copy(content.StringData, pairs)
	}
	return json.Marshal(struct {
		types.TypeMeta
		Metadata types.ObjectMeta `json:"metadata"`
		secretData
	}{types.TypeMeta{APIVersion: "v1", Kind: "Secret"}, from.Metadata, content})
}

// add makes an object a resource, or a built-in generator's if it goes over one of a base.
func (k *ksopsRun) add(object *resource.Resource) error {
	annotations := object.GetAnnotations()
	hashed, over := annotations[needsHash] == "true", types.NewGenerationBehavior(annotations[behavior])
	delete(annotations, needsHash)
	delete(annotations, behavior)
	if over == types.BehaviorMerge || over == types.BehaviorReplace {
		return k.addGenerator(object, over, &types.GeneratorOptions{Labels: object.GetLabels(), Annotations: annotations, DisableNameSuffixHash: !hashed})
	} else if hashed {
		annotations[needsHashSuffix] = "enabled"
	}
	if err := object.SetAnnotations(annotations); err != nil {
		return err
	}
	text, err := object.MarshalJSON()
	k.Resources = append(k.Resources, k.write(text))
	return err
}

func (k *ksopsRun) addGenerator(object *resource.Resource, over types.GenerationBehavior, options *types.GeneratorOptions) error {
	var content secretData
	kind := object.GetKind()
	if text, err := object.MarshalJSON(); err != nil || json.Unmarshal(text, &content) != nil || kind != "Secret" && kind != "ConfigMap" {
		return fmt.Errorf("behavior %s takes a Secret or a ConfigMap whose values are text", over)
	}
	entries := map[string]string{}
	for key, value := range content.Data {
		if entries[key] = value; kind == "Secret" {
			decoded, err := base64.StdEncoding.DecodeString(value)
			if entries[key] = string(decoded); err != nil {
				return fmt.Errorf("data.%s is not base64", key)
			}
		}
	}
	maps.Copy(entries, content.StringData)
	args := types.GeneratorArgs{Name: object.GetName(), Namespace: object.GetNamespace(), Behavior: over.String(), Options: options}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		args.FileSources = append(args.FileSources, key+"="+k.write([]byte(entries[key])))
	}
	if kind == "Secret" {
		k.SecretGenerator = append(k.SecretGenerator, types.SecretArgs{GeneratorArgs: args, Type: content.Type})
	} else {
		k.ConfigMapGenerator = append(k.ConfigMapGenerator, types.ConfigMapArgs{GeneratorArgs: args})
	}
	return nil
}
