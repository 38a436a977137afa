package reconcile

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/withheld"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/internal/testkit/sopstest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const plainText = "plaintextmarker"

func keysOf(project string) option { return func(s *appspec.Spec) { s.KeysOf = project } }

// setKeys replaces a key Secret's entries, and waits until the agent reports that many recipients of it.
func (w *world) setKeys(name string, recipients int, entries map[string]string) (reported v1alpha1.KeySecret) {
	w.t.Helper()
	data := map[string][]byte{}
	for entry, text := range entries {
		data[entry] = []byte(text)
	}
	encoded, err := json.Marshal(data)
	must(w.t, err)
	var before []v1alpha1.KeySecret
	wait.For(w.t, "the keyring to be known", func() error {
		if status := w.Status(); status != nil && status.Keyring != nil {
			before = status.Keyring.Secrets
			return nil
		}
		return fmt.Errorf("the status is %+v", w.Status())
	})
	w.applyAs("secret/"+w.agentNS+"/"+name, "person", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": %q}, "data": %s}`, name, encoded))
	wait.For(w.t, "the recipients to be reported", func() error {
		now := w.Status().Keyring.Secrets
		if at := slices.IndexFunc(now, func(secret v1alpha1.KeySecret) bool { return secret.Name == name }); at >= 0 && !reflect.DeepEqual(now, before) {
			if reported = now[at]; len(reported.Recipients) == recipients {
				return nil
			}
		}
		return fmt.Errorf("the keyring has %+v", now)
	})
	return reported
}

func withSecretValues(s *appspec.Spec) {
	s.App.Spec.Source.Helm = &v1alpha1.Helm{ValueFiles: []string{"secrets.yaml"}}
}

// secretChart makes an app of a chart with one template, and a value file that is encrypted already.
func (w *world) secretChart(name, values, template string, options ...option) {
	w.setFiles(name, map[string]string{"Chart.yaml": chartFile, "secrets.yaml": values, "templates/objects.yaml": template}, append(options, withSecretValues)...)
}

// waitWithheld waits until the Secret on the cluster has a phrase in an app's entry, or with none until it has no such entry.
func (w *world) waitWithheld(app, phrase string) {
	w.t.Helper()
	wait.For(w.t, "the withheld text", func() error {
		secret, _ := testcluster.Client(w.t).CoreV1().Secrets(w.agentNS).Get(w.t.Context(), withheld.SecretName, metav1.GetOptions{})
		if text := string(secret.Data[app]); !strings.Contains(text, phrase) || phrase == "" && text != "" {
			return fmt.Errorf("it is %q", text)
		}
		return nil
	})
}

// told returns all that the hub can get of the agent without the proxy.
func (w *world) told() string {
	told := []any{w.Status()}
	for app := range w.apps {
		objects, _ := w.Objects(w.t.Context(), resourceproxy.ObjectsQuery{App: app})
		told = append(told, objects)
	}
	encoded, err := json.Marshal(told)
	must(w.t, err)
	return string(encoded)
}

func (w *world) requireNoPlainText(text string) {
	w.t.Helper()
	for _, form := range []string{plainText, strings.ToUpper(plainText), base64.StdEncoding.EncodeToString([]byte(plainText)), "AGE-SECRET-KEY"} {
		if strings.Contains(text, form) {
			w.t.Errorf("%s is in %s", form, text)
		}
	}
}

func TestKeysTakeEffectAsTheyChangeAndAnAppWithoutOneKeepsRepairing(t *testing.T) {
	w := newWorld(t)
	first, second := sopstest.NewKey(t), sopstest.NewKey(t)
	template := configMap("db", "{{ .Values.password }} in {{ .Release.Revision }}") + configMap("hook", "{{ .Release.Revision }}", "helm.sh/hook: 'pre-install,pre-upgrade'")
	password := func(key sopstest.Key, suffix string) string {
		return key.Encrypt(t, "secrets.yaml", "password: "+plainText+suffix+"\n")
	}
	w.secretChart("db", password(first, ""), template)
	w.setMany("other")
	w.commit()
	w.waitApp("db", v1alpha1.SyncFailed, "app/secrets.yaml cannot be decrypted", "hubward-sops does not exist", first.Recipient)
	w.waitApp("other", v1alpha1.SyncApplied)

	bad := w.setKeys("hubward-sops", 0, map[string]string{"a.agekey": first.File[:len(first.File)-5], "b.txt": first.File})
	if !strings.Contains(bad.Problem, "a.agekey, line 3 has an age key that is damaged") {
		t.Errorf("a damaged key is reported as %+v", bad)
	}
	w.waitApp("db", v1alpha1.SyncFailed, "a.agekey")
	if good := w.setKeys("hubward-sops", 1, map[string]string{"a.agekey": "no key", "b.agekey": first.File}); good.Recipients[0] != first.Recipient || good.Problem == "" {
		t.Errorf("a good key beside a bad one is reported as %+v", good)
	}
	w.waitApp("db", v1alpha1.SyncApplied)
	w.requireField("cm/db", "data.value", plainText+" in 1")

	t.Log("The same text for another key is the same release.")
	versions := func() string {
		return w.field("cm/db", "metadata.resourceVersion") + w.field("cm/hook", "metadata.resourceVersion")
	}
	before := versions()
	w.secretChart("db", password(second, ""), template)
	w.commit()
	w.waitApp("db", v1alpha1.SyncFailed, "has no key for it, only for "+first.Recipient)
	w.setKeys("hubward-sops", 1, map[string]string{"b.agekey": second.File})
	w.waitApp("db", v1alpha1.SyncApplied)
	if versions() != before {
		t.Error("encrypting the file again wrote an object or ran a hook")
	}

	t.Log("With a bad MAC it goes on repairing, also with no key and after a restart.")
	w.secretChart("db", "added: by hand\n"+password(second, "-new"), template)
	w.commit()
	w.waitApp("db", v1alpha1.SyncFailed, "app/secrets.yaml")
	w.delete("secret/" + w.agentNS + "/hubward-sops")
	w.waitStatus("the key to be gone", func(status *event.Status) bool { return len(status.Keyring.Secrets) == 0 })
	w.restart()
	w.delete("cm/db")
	w.waitField("cm/db", "data.value", plainText+" in 1")
	w.requireNoPlainText(w.told() + w.logText())
}

func TestAnAppGetsOnlyItsOwnProjectsKeysAndReadsNone(t *testing.T) {
	w := newWorld(t)
	platform, team := sopstest.NewKey(t), sopstest.NewKey(t)
	ofPlatform, ofTeam := platform.Encrypt(t, "secrets.yaml", "password: "+plainText), team.Encrypt(t, "secrets.yaml", "password: the team's")
	showing := func(name string) string { return configMap(name, "{{ .Values.password }}") }
	keySecret := func(name string) string {
		return object("v1", "Secret", name, "namespace: "+w.agentNS, "data: {a.agekey: "+base64.StdEncoding.EncodeToString([]byte(team.File))+"}")
	}
	anywhere := func(s *appspec.Spec) { s.Permit = &v1alpha1.Permit{Namespaces: []string{"*"}} }
	lookup := func(name string) string { return "(lookup `v1` `Secret` `" + w.agentNS + "` `" + name + "`)" }
	w.setKeys("hubward-sops", 1, map[string]string{"a.agekey": platform.File})
	w.set("keys", keySecret("hubward-sops-pay"))
	w.secretChart("own", ofTeam, showing("own"), keysOf("pay"))
	w.secretChart("moved", ofPlatform, showing("moved"))
	w.converge()

	w.secretChart("copied", ofPlatform, showing("copied"), keysOf("pay"))
	w.secretChart("keyless", ofPlatform, showing("keyless"), keysOf("ads"))
	w.secretChart("upward", ofTeam, showing("upward"))
	w.secretChart("moved", ofPlatform, showing("moved"), keysOf("pay"))
	w.set("writes", keySecret("hubward-sops-ads"), anywhere)
	w.set("keys", keySecret("hubward-sops-pay"), anywhere)
	w.set("mounts", object("v1", "Pod", "p", "namespace: "+w.agentNS, "spec: {volumes: [{name: k, secret: {secretName: hubward-sops}}]}"), anywhere)
	w.chart("looks", configMap("looks", "{{ len "+lookup("hubward-sops-pay")+" }} {{ len "+lookup("")+".items }}"), anywhere)
	w.commit()
	for app, phrase := range map[string]string{
		"copied": "hubward-sops-pay has no key for it", "moved": "hubward-sops-pay has no key for it", "keyless": "hubward-sops-ads does not exist",
		"upward": "hubward-sops has no key for it", "writes": "may not write the agent's key Secrets", "keys": "may not write the agent's key Secrets",
		"mounts": "may not refer to the agent's key Secrets",
	} {
		w.waitApp(app, v1alpha1.SyncFailed, phrase)
	}
	w.waitField("cm/looks", "data.value", "0 0")
	w.requireAbsent("cm/copied", "cm/keyless", "cm/upward", "secret/"+w.agentNS+"/hubward-sops-ads")
}

func TestWhatOthersSayOfASensitiveAppStaysOnTheCluster(t *testing.T) {
	w := newWorld(t)
	key := sopstest.NewKey(t)
	w.setKeys("hubward-sops", 1, map[string]string{"a.agekey": key.File})
	values, shouted := key.Encrypt(t, "secrets.yaml", "password: "+plainText), strings.ToUpper(plainText)
	const value = "{{ upper .Values.password }}"
	templates := map[string]string{
		"fails":    `{{ fail (upper .Values.password) }}`,
		"invalid":  object("v1", "ConfigMap", "invalid", "labels: {a: '"+value+"!'}", "data: {}"),
		"mistyped": object("v1", "Service", "mistyped", "", "spec: {ports: [{port: '"+value+"'}]}"),
		"hooked":   job("migrate", "image", "helm.sh/hook: pre-install"),
		"stuck":    deployment("stuck", "3", value),
	}
	for app, template := range templates {
		w.secretChart(app, values, template)
	}
	w.setMany("plain")
	w.commit()
	where := "the full text is on the cluster, in Secret " + w.agentNS + "/" + withheld.SecretName
	w.waitApp("fails", v1alpha1.SyncFailed, "templates/objects.yaml", where)
	w.waitApp("invalid", v1alpha1.SyncFailed, "ConfigMap "+w.ns+"/invalid", "metadata.labels (Invalid)", where)
	w.waitApp("mistyped", v1alpha1.SyncFailed, "expected numeric", where)
	w.waitThere("job/migrate")
	w.edit("job/migrate", `{status: {startTime: "2020-01-01T00:00:00Z", conditions: [{type: FailureTarget, status: "True"},
		{type: Failed, status: "True", reason: BackoffLimitExceeded, message: `+shouted+`}]}}`, "status")
	w.waitApp("hooked", v1alpha1.SyncFailed, "Job Failed, BackoffLimitExceeded", where)
	w.waitApp("stuck", v1alpha1.SyncApplied, "its controller has not seen it yet")
	w.edit("deploy/stuck", `{status: {observedGeneration: 1, conditions: [{type: ReplicaFailure, status: "True", message: "exceeded quota for `+shouted+`"}]}}`, "status")
	w.waitApp("stuck", v1alpha1.SyncApplied, "0 of 3 pods updated, ReplicaFailure, exceeded quota", where)
	for app := range templates {
		w.waitWithheld(app, shouted)
	}
	w.requireNoPlainText(w.told() + w.logText())

	if stuck, _ := w.Objects(t.Context(), resourceproxy.ObjectsQuery{App: "stuck"}); !stuck.Sensitive || stuck.Objects[0].Wanted != nil ||
		*stuck.Objects[0].Upkeep != (v1alpha1.Upkeep{Repairs: true, ReplicasWithheld: true}) {
		t.Errorf("the agent tells %+v", stuck)
	}
	for shown, want := range map[resourceproxy.ObjectName]bool{
		{Group: "apps", Resource: "deployments", Namespace: w.ns, Name: "stuck"}: true,
		{Resource: "pods", Namespace: w.ns, Name: "stuck-1"}:                     true,
		{Resource: "configmaps", Namespace: w.ns, Name: "plain"}:                 false,
		{Resource: "pods", Namespace: "elsewhere", Name: "stuck-1"}:              false,
	} {
		if got, _ := w.Objects(t.Context(), resourceproxy.ObjectsQuery{Shown: shown}); got.Sensitive != want {
			t.Errorf("%+v is withheld: %t", shown, got.Sensitive)
		}
	}

	t.Log("The texts outlast a restart, and go once their app is well or gone.")
	w.restart()
	w.secretChart("fails", values, configMap("mended", value))
	w.remove("invalid")
	w.commit()
	w.waitWithheld("fails", "")
	w.waitWithheld("invalid", "")
	w.waitWithheld("hooked", shouted)
}

func TestNoNameOrDigestLetsTheHubGuessASecret(t *testing.T) {
	w := newWorld(t)
	key := sopstest.NewKey(t)
	w.setKeys("hubward-sops", 1, map[string]string{"a.agekey": key.File})
	w.setFiles("db", map[string]string{
		"kustomization.yaml": "secretGenerator: [{name: db, envs: [db.env]}]", "db.env": key.Encrypt(t, "db.env", "PIN=1234\n"),
	}, manual)
	w.secretChart("named", key.Encrypt(t, "secrets.yaml", "password: "+plainText), configMap("of-{{ .Values.password }}", "1")+configMap("second", "2"), manual)
	w.commit()
	first := w.waitPlan(1, "app db")
	w.waitPlan(2, "app named")
	told := w.told()
	if w.requireNoPlainText(told); first.Objects[0].Name != "db-***" || regexp.MustCompile(`"db-\w{10}`).MatchString(told) {
		t.Errorf("the hash in the Secret's name is told: %s", told)
	}

	t.Log("An agent without the state stands for a hub that has guessed right, and cannot compute the plan's ID.")
	w.kill()
	must(t, testcluster.Client(t).CoreV1().Secrets(w.agentNS).DeleteCollection(t.Context(), metav1.DeleteOptions{},
		metav1.ListOptions{LabelSelector: secretstore.LabelStore + "=" + state.StoreName}))
	w.start()
	w.commit()
	second := w.waitPlan(1, "app db")
	if second.ID == first.ID {
		t.Errorf("anyone who has the plain text can compute the plan's ID %s", first.ID)
	}

	t.Log("An approval outlasts a restart all the same.")
	w.setMany("stored")
	w.commit()
	w.waitApp("stored", v1alpha1.SyncApplied)
	w.restart()
	w.approve(second)
	w.commit()
	w.waitApp("db", v1alpha1.SyncApplied)
}

func TestASensitiveTakeoverNamesItsFieldsOnlyOnTheCluster(t *testing.T) {
	w := helmWorld(t, shopChart("web:1"))
	key := sopstest.NewKey(t)
	w.setKeys("hubward-sops", 1, map[string]string{"a.agekey": key.File})
	chart := shopChart("web:1").with("secrets.yaml", key.Encrypt(t, "secrets.yaml", "user: "+plainText)).
		with("templates/secret.yaml", generatedSecret("db", randomPassword+", {{ .Values.user }}: a"))
	w.setFiles("shop", chart, withSecretValues)
	w.commit()
	w.waitPlan(4, "Secret "+w.ns+"/db would change", withheld.SecretName)
	w.waitWithheld("shop", "data."+plainText)
	w.requireNoPlainText(w.told() + w.logText())
}

func TestASecretIsMaskedInEveryPartOfAReference(t *testing.T) {
	w := newWorld(t)
	key := sopstest.NewKey(t)
	w.setKeys("hubward-sops", 1, map[string]string{"a.agekey": key.File})
	values := key.Encrypt(t, "secrets.yaml", "password: "+plainText+"\napi: "+plainText+".example.test/v1\n")
	const value = "{{ .Values.password }}"
	templates := map[string]string{
		"namespace": object("v1", "ConfigMap", "a", "namespace: "+value, "data: {}"),
		"kind":      object("v1", "A"+value, "b", "", "data: {}"),
		"version":   object(value, "Thing", "c", "", "data: {}"),
		"group":     object("{{ .Values.api }}", "Thing", "d", "", "data: {}"),
	}
	for app, template := range templates {
		w.secretChart(app, values, template, manual)
	}
	w.commit()
	for app := range templates {
		w.waitPlan(1, "app "+app)
	}
	w.requireNoPlainText(w.told())

	for app, template := range templates {
		w.secretChart(app, values, template)
	}
	w.commit()
	w.waitStatus("each app to name what it cannot apply", func(status *event.Status) bool {
		return !slices.ContainsFunc(status.Apps, func(app v1alpha1.AppStatus) bool { return !strings.Contains(app.Message, "***") })
	})
	w.requireNoPlainText(w.told() + w.logText())
}
