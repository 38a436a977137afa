package reconcile

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func generatedSecret(name, data string, annotations ...string) string {
	return object("v1", "Secret", name, annotated(annotations), "stringData: {"+data+" }")
}

const randomPassword = "password: x{{ randAlphaNum 16 }}"

// database makes an app with a password in a Secret, one in an install hook, one that it looks up, and their checksum.
func (w *world) database(app, tag, more string, options ...option) {
	w.setFiles(app, map[string]string{
		"Chart.yaml": chartFile,
		"templates/secret.yaml": `{{ $old := (lookup "v1" "Secret" "$ns" "looked-up").data | default dict }}{{ $seed := randAlphaNum 12 }}` + "\n" +
			generatedSecret("db", randomPassword+", seed: x{{ $seed }}") +
			generatedSecret("seed", "password: x{{ $seed }}", "helm.sh/hook: pre-install") +
			generatedSecret("looked-up", `password: {{ $old.password | default "" | b64dec | default (randAlpha 16) }}`),
		"templates/web.yaml": configMap("tag", tag) + more +
			configMap("pods", "1", `checksum: x{{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}`),
	}, options...)
}

func (w *world) generatedValues() []string {
	return []string{
		w.field("secret/db", "data.password"), w.field("secret/db", "data.seed"), w.field("secret/seed", "data.password"),
		w.field("secret/looked-up", "data.password"), w.field("cm/pods", "metadata.annotations.checksum"),
	}
}

func (w *world) requireGenerated(after string, want []string) {
	w.t.Helper()
	if got := w.generatedValues(); fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Fatalf("after %s the values are %q, want %q", after, got, want)
	}
}

func TestGeneratedDataOutlastsAllButARequestToRegenerate(t *testing.T) {
	w := newWorld(t)
	w.database("a", "1", "")
	w.converge()
	first := w.generatedValues()
	w.restart()
	w.database("a", "2", "")
	w.converge()
	w.requireGenerated("a restart and a new tag", first)

	w.chart("a", job("migrate", "task:1", everyRelease)+generatedSecret("db", "password: chosen"))
	w.commit()
	w.failJob("migrate")
	w.waitApp("a", v1alpha1.SyncFailed)
	w.database("a", "3", "")
	w.converge()
	w.requireGenerated("a failed release", first)

	w.upgrade(render.App)
	w.database("a", "4", "")
	w.converge()
	w.requireGenerated("an upgrade from state without a record", first)

	w.remove("a")
	w.database("b", "5", "", func(s *appspec.Spec) {
		s.App.Spec.Source.Kustomize = &v1alpha1.Kustomize{CommonAnnotations: map[string]string{"a": "b"}}
	})
	w.converge()
	w.requireGenerated("a rename", first)

	w.kill()
	states, _ := w.at("secret/" + w.agentNS + "/")
	must(t, states.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	w.start()
	w.database("b", "6", "")
	w.converge()
	w.requireGenerated("the loss of the agent's state", first)

	w.requestSync("b")
	w.next.Syncs[0].Regenerate = true
	w.converge()
	second := w.generatedValues()
	for i := range first {
		if second[i] == first[i] || second[1] != second[2] {
			t.Fatalf("the values were %q, and are regenerated as %q", first, second)
		}
	}
	w.restart()
	w.database("b", "7", "")
	w.converge()
	w.requireGenerated("the same request again", second)
}

func TestAChartsErrorHasNoGeneratedValue(t *testing.T) {
	w := newWorld(t)
	template := "{{ $password := randAlphaNum 16 }}\n" + generatedSecret("db", "password: {{ quote $password }}")
	w.chart("a", template)
	w.converge()
	password, err := base64.StdEncoding.DecodeString(w.field("secret/db", "data.password"))
	must(t, err)
	w.chart("a", template+`{{ if eq $password "`+string(password)+`" }}{{ fail (print "refused " $password) }}{{ end }}`)
	w.commit()
	if said := fmt.Sprint(w.waitApp("a", v1alpha1.SyncFailed, "refused"), w.logText()); strings.Contains(said, string(password)) {
		t.Errorf("the password is in %s", said)
	}
}

// plantCertificate makes the Secret tls as another tool left it, with a certificate that is due so much later.
func (w *world) plantCertificate(due time.Duration) (encoded string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(w.t, err)
	at := time.Now().Add(due)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "hook"}, NotBefore: at.Add(-2 * time.Minute), NotAfter: at.Add(time.Minute)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(w.t, err)
	encoded = base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	w.create("secret/", "helm", object("v1", "Secret", "tls", "", "data: {crt: "+encoded+"}"))
	return encoded
}

var certifiedChart = `{{ $pair := genSelfSignedCert "hook" nil nil 30 }}` + "\n" + generatedSecret("tls", randomPassword+", crt: {{ quote $pair.Cert }}") +
	configMap("trust", "{{ b64enc $pair.Cert }}")

func (w *world) waitRenewed(old string) {
	w.t.Helper()
	wait.For(w.t, "a new certificate in both objects", func() error {
		if now := w.field("secret/tls", "data.crt"); now == old || now != w.field("cm/trust", "data.value") {
			return fmt.Errorf("the Secret has %s", now)
		}
		return nil
	})
}

// certificateDue leaves time to adopt a certificate first, also on a busy machine.
const certificateDue = 15 * time.Second

func TestACertificateIsRenewedWithNoCommit(t *testing.T) {
	for name, between := range map[string]func(*world){
		"running":   func(*world) {},
		"restarted": func(w *world) { w.restart(); w.converge() },
		"upgraded":  func(w *world) { w.upgrade(render.App) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			old := w.plantCertificate(certificateDue)
			w.chart("a", certifiedChart)
			w.converge()
			w.requireField("cm/trust", "data.value", old)
			password := w.field("secret/tls", "data.password")
			between(w)
			w.waitRenewed(old)
			w.requireField("secret/tls", "data.password", password)
		})
	}
}

func TestAManualAppAsksBeforeItsCertificateIsRenewed(t *testing.T) {
	w := newWorld(t)
	old := w.plantCertificate(certificateDue)
	w.chart("a", certifiedChart, manual)
	w.requestSync("a")
	w.converge()
	plan := w.waitPlan(2, "nears expiry")
	w.requireField("secret/tls", "data.crt", old)
	w.approve(plan)
	w.commit()
	w.waitRenewed(old)
}
