package mask_test

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/mask"
)

func shown(before, after *unstructured.Unstructured) (older, newer map[string]any) {
	var known mask.Secrets
	known.AddObject(before.Object)
	known.AddObject(after.Object)
	before, after = known.Pair(before, after)
	return before.Object, after.Object
}

func inFile(text string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"file": text}}
}

func TestASecretIsFoundInAnyKindOfFile(t *testing.T) {
	// Each § is a secret, and all else must stay.
	for _, text := range []string{
		"user: shop\npassword: §\nport: 5432\n",
		"db:\n  password: '§'\n  host: db\n",
		"db: {password: §, host: db}",
		"password: |\n  §\nport: 1\n",
		"password:\n  §\nport: 1\n",
		"credentials:\n  alice: §\n  type: basic\nport: 1\n",
		"env:\n- name: DB_PASSWORD\n  value: §\n- name: HOST\n  value: db\n",
		"kind: Secret\ndata:\n  §\ntype: Opaque\n",
		`{"user":"shop","clientSecret":"§","port":1}`,
		"{\n  \"passwords\": {\"alice\": \"§\"},\n  \"port\": 1\n}",
		`[{"name":"API_KEY","value":"§"},{"name":"HOST","value":"db"}]`,
		`{"inner":"{\"password\":\"§\",\"port\":1}"}`,
		`["--token", "§", "--port", "1"]`,
		"[database]\npassword = §\nhost = db\n",
		"api_key = \"\"\"§\"\"\"\n",
		"spring.datasource.password=§\r\nserver.port=1\r\n",
		"export PGPASSWORD=§\n",
		"--password=§",
		"-Xmx1g -Ddb.password=§ -Dport=1",
		"run --api-key § --port 1",
		"port 6379\nrequirepass §\n",
		"<db><password>§</password><host>db</host></db>",
		`<property name="password" value="§"/>`,
		"<name>db.password</name>\n<value>§</value>",
		"postgres://shop:§@db:5432/shop",
		"redis://:§@cache",
		"http://a:80,smtp://me@example.test:§@mail",
		"shop:§@tcp(db:3306)/shop",
		"jdbc:postgresql://db/shop?user=shop&password=§&ssl=true",
		"Server=db;Password=§;Database=shop",
		`curl -H "X-Api-Key: §" -u shop:§ https://example.test`,
		"define('DB_PASSWORD', '§');\ndefine('DB_USER', 'shop');",
		`define( "AUTH_KEY", "§" );`,
		"machine a login b password §\nmachine c\n  login d\n  password §\ndefault login e password §\n",
		"jdbc:oracle:thin:scott/§@db:1521/x",
		"sqlplus -s scott/§@db",
		"https://host/c?sv=1&sig=§&sp=r",
		"https://host/c?X-Amz-Expires=60&X-Amz-Signature=§",
		"db:5432:x:u:§\n",
		`{"auths":{"r":{"auth":"§"}}}`,
		"mysql -u shop -p§ shop",
		"CREATE USER shop WITH PASSWORD '§';",
		"-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----\n",
	} {
		for _, secret := range []string{"hunter2", "a1", "p/w+d!9"} {
			file := inFile(strings.ReplaceAll(text, "§", secret))
			if got, _ := shown(file, file); got["file"] != strings.ReplaceAll(text, "§", mask.Placeholder) {
				t.Errorf("%q became %q", file.Object["file"], got["file"])
			}
		}
	}
}

func TestASecretIsFoundInAnyKindOfObject(t *testing.T) {
	for _, text := range []string{
		"{kind: ConfigMap, data: {password: §, DB_PASS: §, adminPassword2: §, SECRET_KEY_BASE: §, apikey: §, tls.key: §, user: shop}}",
		"{env: [{name: AWS_SECRET_ACCESS_KEY, value: §}, {name: HOST, value: db}]}",
		"{data: {.pgpass: 'db:*:x:u:§'}}",
		"{auths: {r: {auth: §}}, api: {key: §}}",
		"{args: [--password, §, --port, '1']}",
		"{kind: Database, spec: {auth: {rootPassword: §}, passwords: {alice: §}, tokens: [§], token: {value: §}}}",
		"{metadata: {annotations: {example.test/api-token: §}, labels: {password: §}}}",
		"{httpHeaders: [{name: Authorization, value: §}]}",
		"{objects: [{kind: Secret, data: {a: §}}]}",
		"{patch: [{op: add, path: /data/password, value: §}]}",
	} {
		for _, secret := range []string{"a1", "123456"} {
			original := object(t, strings.ReplaceAll(text, "§", secret))
			if got, _ := shown(original, original); !reflect.DeepEqual(got, object(t, strings.NewReplacer(":§", ":***", "§", "'***'").Replace(text)).Object) {
				t.Errorf("%s became %v", text, got)
			}
		}
	}
}

func TestWhatIsHarmlessStays(t *testing.T) {
	original := object(t, `
metadata:
  name: postgres
  annotations: {checksum/secret: 0a1b2c3d, secrets-store.csi.k8s.io/used: a, cert-manager.io/inject-ca-from-secret: a/b}
spec:
  automountServiceAccountToken: false
  imagePullSecrets: [{name: registry}]
  image: ghcr.io/external-secrets/vault-token:v1@sha256:0a1b
  args: [--token-file=/a/b, --secret-name, shop, --use-token, --port=1, --password=$(PASSWORD), "http://token-service:8080/a@b"]
  env:
  - {name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
  - {name: TOKEN_TTL, value: 1h}
  - {name: REQUIRE_PASSWORD, value: "true"}
  - {name: URL, value: "postgres://shop:$(DB_PASSWORD)@db"}
  - {name: GOOGLE_APPLICATION_CREDENTIALS, value: /var/secrets/key.json}
  volumes:
  - {secret: {secretName: db, defaultMode: 256, items: [{key: password, path: p}]}}
  - {projected: {sources: [{serviceAccountToken: {audience: a, expirationSeconds: 60, path: t}}]}}
  auth: {existingSecret: db, passwordKey: password, tokenURL: "https://a/b", password: {name: db, key: a}, token: ""}
  privateKey: {algorithm: RSA, size: 2048}
  data: [{secretKey: password, remoteRef: {key: a}}]
  rules: [{resources: [secrets], verbs: [get]}]
  maxTokens: 4096
  tokenizer: standard
  openAPIV3Schema: {properties: {password: {pattern: a+}}}
  file: |
    # Read the token: it is in a file.
    The default password is in the vault, and the machine root password too.
    define('TOKEN_TTL', '60'); define('DB_PASSWORD', getenv('DB_PASSWORD'));
    jdbc:oracle:thin:@db:1521/x
    2001:4860:4860:0:0:0:0:8888
    {"auth": "ldap"}
    proxy_pass http://shop;
    password: ${PASSWORD}
    token: "{{ .token }}"
    secret:
      secretName: db
    use_token: true # for now
`)
	if got, _ := shown(original, original); !reflect.DeepEqual(got, original.Object) {
		changes, _ := diff.Text(original.Object, got, diff.Outline)
		t.Errorf("too much is masked:\n%s", changes)
	}
	for _, message := range []string{
		`missing key "db.password": db is a string`, "cannot read the token: it has expired", `secret: "db" not found`,
		"[spec.a: Required value, spec.password: Required value]",
	} {
		if got := mask.Text(message); got != message {
			t.Errorf("%q became %q", message, got)
		}
	}
}

func TestACopyIsMaskedUnlessItMayBeAName(t *testing.T) {
	got := mask.Document(object(t, "{password: hunter2-a, login: root/hunter2-a, token: postgres, engine: postgres}").Object)
	if want := object(t, "{password: '***', login: root/***, token: '***', engine: postgres}").Object; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyTheSecretThatChangedIsMarked(t *testing.T) {
	older, newer := shown(
		object(t, `{env: [{name: A_TOKEN, value: a}, {name: B_TOKEN, value: b}], file: "token: a\npassword: b\n"}`),
		object(t, `{env: [{name: NEW, value: x}, {name: A_TOKEN, value: a}, {name: B_TOKEN, value: c}], file: "token: a\npassword: c\n"}`))
	got, err := diff.Text(older, newer, diff.Outline)
	if err != nil || strings.Count(got, "*** (before)") != 2 || strings.Count(got, "*** (after)") != 2 || strings.Contains(got, "token: ") {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestSecretsThatAreNestedWithoutEndAreMaskedWhole(t *testing.T) {
	file := inFile(strings.Repeat("token={ ", 20_000))
	got, _ := shown(file, file)
	if text, _ := got["file"].(string); len(text) > 1000 || !strings.HasSuffix(text, mask.Placeholder) {
		t.Errorf("got %d bytes: %.100s", len(text), text)
	}
}

func TestMaskingHidesNoChangeAndMakesNone(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"password", "token", "name", "value", "a", "b", "hunter2", ": ", "=", " ", "\n", "\r\n", "  ", "- ", "--", `"`, `\`, "'", "{", "}", "[", "]", ",", "|", "://", ":", "@",
	})
	texts := rapid.Map(rapid.SliceOfN(pieces, 0, 12), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		head, tail := texts.Draw(t, "head"), texts.Draw(t, "tail")
		before, after := head+pieces.Draw(t, "before")+tail, head+pieces.Draw(t, "after")+tail
		if older, newer := shown(inFile(before), inFile(after)); reflect.DeepEqual(older, newer) != (before == after) {
			t.Fatalf("%q and %q became %q and %q", before, after, older, newer)
		}
	})
}
