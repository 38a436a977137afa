package generated_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/hubward/hubward/agent/internal/generated"
)

func TestEveryKindOfValueStaysWhereverItIsWritten(t *testing.T) {
	for _, value := range []string{
		`randAlphaNum 16`, `randAlpha 3`, `randNumeric 6`, `randAscii 20`, `randBytes 32`, `uuidv4`, `randInt 1000 9999`, `randInt 0 2`,
		`shuffle "abcdefghijklmnop"`, `genPrivateKey "ecdsa"`, `htpasswd "user" "word"`, `bcrypt (randAlphaNum 12)`, `encryptAES "key" "text"`,
		`randAlphaNum 20 | lower`, `randAlphaNum 20 | b64enc`, `randAlphaNum 20 | b64enc | b64enc`, `randAlphaNum 20 | sha256sum`,
		`randAlphaNum 40 | trunc 12`, `uuidv4 | replace "-" ""`, `uuidv4 | upper`, `now | unixEpoch`, `now | date "2006-01-02T15:04:05"`,
		`print (randAlpha 1) (randAlphaNum 15)`, `print (randAlphaNum 9) (uuidv4) | sha1sum`,
		`print (lower (randAlpha 1)) "_" (randNumeric 1) (upper (randAlpha 1)) (regexReplaceAllLiteral "\\W" (randAscii 16) "@" | substr 5 16) | shuffle`,
	} {
		version := func(host string) chart {
			return one(secret("db", "alone: {{ "+value+" | quote }}", fmt.Sprintf(`url: {{ printf "db://app:%%v@%s/shop" (%s) | quote }}`, host, value)) +
				holder("Secret", "data", "encoded", []string{"alone: {{ " + value + " | toString | b64enc }}"}) +
				configMap("settings", "alone: {{ "+value+" | quote }}", "host: "+host))
		}
		t.Run(value, func(t *testing.T) {
			t.Parallel()
			fromEachStart(t, version("old.test"), func(t *testing.T, first release) {
				next := first
				for _, host := range []string{"new.example.test", "third.test"} {
					next = next.then(version(host))
					for _, name := range []string{"db", "encoded", "settings"} {
						same(t, name, next.data(name, "alone"), first.data(name, "alone"))
					}
					same(t, "the URL", next.data("db", "url"), strings.Replace(first.data("db", "url"), "old.test", host, 1))
				}
			})
		})
	}
}

func TestBytesStay(t *testing.T) {
	c := one(holder("Secret", "data", "db", []string{"long: {{ randBytes 32 | quote }}", "short: {{ randBytes 3 | quote }}", "bare: {{ randAlpha 16 }}"}))
	fromEachStart(t, c, func(t *testing.T, first release) {
		same(t, "the release", first.then(c).then(c).String(), first.String())
	})
}

func TestValuesFollowTheirPlacesWhenAChartIsRearranged(t *testing.T) {
	const draw = "x{{ randAlphaNum 16 }}"
	before := chart{"a.yaml": secret("db", "admin: "+draw, "gone: "+draw, "user: "+draw, "hashed: x{{ randAlphaNum 16 | sha1sum }}",
		"users: |", "  alice="+draw, "  bob="+draw, "list: |", "  - name: alice", "    password: "+draw, "  - name: bob", "    password: "+draw)}
	after := chart{
		"charts/sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 1.0.0}",
		"charts/sub/templates/moved.yaml": secret("db", "hashed: x{{ randAlphaNum 16 | sha1sum }}", "added: "+draw, "user: x{{ randAlpha 32 }}", "admin: "+draw,
			"users: |", "  bob="+draw, "  anna="+draw, "  alice="+draw,
			"list: |", "  - name: anna", "    password: "+draw, "  - name: bob", "    password: "+draw, "  - name: alice", "    password: "+draw),
		"a.yaml": secret("other", "admin: "+draw),
	}
	fromEachStart(t, before, func(t *testing.T, first release) {
		next := first.then(after)
		for _, key := range []string{"admin", "user", "hashed"} {
			same(t, key, next.data("db", key), first.data("db", key))
		}
		for key, separator := range map[string]string{"users": "\n", "list": "- "} {
			for entry := range strings.SplitSeq(first.data("db", key), separator) {
				if entry != "" && strings.Count(next.data("db", key), entry) != 1 {
					t.Errorf("%q is not once in %q", entry, next.data("db", key))
				}
			}
		}
		_, anna, _ := strings.Cut(next.data("db", "users"), "anna=")
		for _, fresh := range []string{next.data("db", "added"), next.data("other", "admin"), anna[:17]} {
			for _, key := range []string{"admin", "gone", "user", "users", "list"} {
				if strings.Contains(first.data("db", key), fresh) {
					t.Errorf("a new place got the value of %s", key)
				}
			}
		}
	})
}

func TestAllThatIsMadeFromAValueAgreesWithIt(t *testing.T) {
	const password = "{{ $password := randAlphaNum 16 }}"
	before := password + secret("db", "password: {{ quote $password }}", `users: {{ htpasswd "app" $password }}`)
	after := one(before + secret("client", `hash: {{ bcrypt $password }}`, "sum: {{ sha256sum $password | quote }}", `auth: '{"auth":"{{ print "app:" $password | b64enc }}"}'`) +
		deployment("web", "{name: PASSWORD, value: {{ quote $password }} }"))
	fromEachStart(t, one(before), func(t *testing.T, first release) {
		next, kept := first.then(after), first.data("db", "password")
		same(t, "the password", next.data("db", "password"), kept)
		same(t, "its htpasswd", next.data("db", "users"), first.data("db", "users"))
		same(t, "its sum", next.data("client", "sum"), fmt.Sprintf("%x", sha256.Sum256([]byte(kept))))
		must(t, bcrypt.CompareHashAndPassword([]byte(next.data("client", "hash")), []byte(kept)))
		if !strings.Contains(fmt.Sprint(next.object("web")), kept) {
			t.Errorf("the Deployment lacks the password: %v", next.object("web"))
		}
		same(t, "the next release", next.then(after).String(), next.String())
	})
}

func TestAHashFollowsItsPassword(t *testing.T) {
	version := func(password string) chart { return one(secret("db", `hash: {{ bcrypt "`+password+`" }}`)) }
	fromEachStart(t, version("old"), func(t *testing.T, first release) {
		must(t, bcrypt.CompareHashAndPassword([]byte(first.then(version("new")).data("db", "hash")), []byte("new")))
	})
}

func TestNamesAndAnnotationsAreNewWithEachReleaseAndNoSooner(t *testing.T) {
	c := one("{{ $suffix := randAlphaNum 5 | lower }}" + secret("db", "password: x{{ randAlphaNum 16 }}") +
		secret("token-{{ randAlphaNum 6 | lower }}", "token: x{{ randAlphaNum 16 }}") +
		deployment("migrate-{{ $suffix }}", "{name: SELF, value: migrate-{{ $suffix }} }", "a: b") +
		deployment("web", "{name: KEY, value: x{{ randAlphaNum 16 }} }", "rollme: {{ randAlphaNum 5 | quote }}", "hashed: x{{ randAlphaNum 16 | sha256sum }}",
			"checksum/restart: x{{ uuidv4 | sha256sum }}", "at: {{ now | date `15:04:05.000000` | quote }}"))
	fromEachStart(t, c, func(t *testing.T, first release) {
		again := first.settle(c, true, time.Now()).settle(c, true, time.Now())
		same(t, "the same release", again.String(), first.String())
		next := again.then(c)
		for _, key := range []string{"rollme", "hashed", "checksum/restart", "at"} {
			differs(t, key, next.annotation("web", key), first.annotation("web", key))
		}
		for _, name := range []string{"token-", "migrate-"} {
			differs(t, "the name", next.object(name).GetName(), first.object(name).GetName())
		}
		same(t, "the data under a random name", next.data("token-", "token"), first.data("token-", "token"))
		variables := func(r release) string {
			_, env, _ := strings.Cut(fmt.Sprint(r.object("web").Object["spec"]), "env:")
			return env
		}
		same(t, "a variable", variables(next), variables(first))
	})
}

func TestAChecksumChangesOnlyWithItsData(t *testing.T) {
	version := func(user, tag string) chart {
		return chart{
			"_data.tpl":   `{{ define "data" }}{user: ` + user + `, key: x{{ randAlphaNum 20 }} }{{ end }}`,
			"named.yaml":  secret("named", `{{ include "data" . }}`),
			"other.yaml":  secret("other", "password: x{{ randAlphaNum 16 }}"),
			"secret.yaml": secret("db", "user: "+user, "password: x{{ randAlphaNum 16 }}", `hash: {{ htpasswd "a" "b" }}`),
			"web.yaml": configMap("settings", "tag: "+tag) + deployment("web", "",
				`checksum/file: x{{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}`, `checksum/named: x{{ include "data" . | sha256sum }}`),
		}
	}
	fromEachStart(t, version("app", "v1"), func(t *testing.T, first release) {
		next := first.then(version("app", "v2")).then(version("app", "v3"))
		changed := next.then(version("admin", "v3"))
		for _, key := range []string{"checksum/file", "checksum/named"} {
			same(t, key, next.annotation("web", key), first.annotation("web", key))
			differs(t, key, changed.annotation("web", key), first.annotation("web", key))
			differs(t, key, first.then(version("admin", "v1")).annotation("web", key), first.annotation("web", key))
		}
		// A chart that reads its password back renders this.
		literal := version("admin", "v3")
		literal["secret.yaml"] = secret("db", "user: admin", "password: "+changed.data("db", "password"), "hash: "+changed.data("db", "hash"))
		same(t, "the checksum of the real Secret", changed.then(literal).annotation("web", "checksum/file"), changed.annotation("web", "checksum/file"))
	})
}

func TestAValueComesBackAfterItWasSetOrDropped(t *testing.T) {
	random, set := one(secret("db", "password: x{{ randAlphaNum 16 }}")), one(secret("db", "password: xchosen"))
	first := release{t: t}.then(random)
	explicit := first.then(set)
	same(t, "the set value", explicit.data("db", "password"), "xchosen")
	for _, between := range []release{explicit, first.then(one(configMap("none", "a: b")))} {
		same(t, "the password", between.then(random).data("db", "password"), first.data("db", "password"))
	}
	differs(t, "a value that was never generated", release{t: t}.then(set).then(random).data("db", "password"), "xchosen")

	explicit.record.ReadBack = []string{explicit.objects[0].Key().String()}
	same(t, "a value that the chart had read back", explicit.then(random).data("db", "password"), "xchosen")
}

func webhook(host string) chart {
	return chart{
		"tls.yaml": `{{ $ca := genCA "ca" 3650 }}{{ $pair := genSignedCert "hook" (list "127.0.0.1") (list "` + host + `") 30 $ca }}` +
			secret("tls", "crt: {{ quote $pair.Cert }}", "key: |{{ $pair.Key | nindent 4 }}", "password: x{{ randAlphaNum 16 }}") +
			configMap("trust", "caBundle: {{ b64enc $ca.Cert }}", "file: |", "  ca: |{{ $ca.Cert | nindent 6 }}"),
		"web.yaml": deployment("web", "", `checksum/tls: x{{ include (print $.Template.BasePath "/tls.yaml") . | sha256sum }}`),
	}
}

func TestACertificateStaysUntilItsNamesChangeOrItNearsExpiry(t *testing.T) {
	const day = 24 * time.Hour
	fromEachStart(t, webhook("a.test"), func(t *testing.T, first release) {
		kept := first.then(webhook("a.test")).settle(webhook("a.test"), false, time.Now().Add(15*day))
		same(t, "the release", kept.String(), first.String())
		for _, record := range []generated.Record{kept.record, generated.Guess(first.objects)} {
			if record.IsDue(time.Now().Add(19*day)) || !record.IsDue(time.Now().Add(21*day)) {
				t.Errorf("it is renewed at %v", record.RenewAt)
			}
		}
		for host, now := range map[string]time.Time{"b.test": time.Now(), "a.test": kept.record.RenewAt} {
			next := kept.settle(webhook(host), false, now)
			next.requireServes(host)
			differs(t, "the certificate", next.data("tls", "crt"), first.data("tls", "crt"))
			differs(t, "the checksum", next.annotation("web", "checksum/tls"), first.annotation("web", "checksum/tls"))
			same(t, "the password", next.data("tls", "password"), first.data("tls", "password"))
			if first.record.Complete {
				same(t, "the CA", next.data("trust", "caBundle"), first.data("trust", "caBundle"))
			}
			same(t, "the release after", next.then(webhook(host)).String(), next.String())
		}
	})
}

func TestACertificateStaysWhoseCAIsInNoObject(t *testing.T) {
	c := one(`{{ $pair := genSignedCert "a" nil nil 30 (genCA "ca" 30) }}` + secret("tls", "crt: {{ quote $pair.Cert }}", "key: {{ quote $pair.Key }}"))
	fromEachStart(t, c, func(t *testing.T, first release) {
		same(t, "the release", first.then(c).then(c).String(), first.String())
	})
}

func TestAKeyThatCannotBeReadBackIsNeverLeftBlank(t *testing.T) {
	c := one(`{{ $pair := genCA "ca" 30 }}` + secret("tls", "crt: {{ quote $pair.Cert }}", `key: {{ $pair.Key | replace "-" "" | quote }}`))
	fromEachStart(t, c, func(t *testing.T, first release) {
		next := first.then(c)
		same(t, "the key", next.then(c).data("tls", "key"), next.data("tls", "key"))
	})
}

func TestACertificateThatIsNeverValidIsRemadeOnlyWithARelease(t *testing.T) {
	c := one(secret("tls", `crt: {{ (genCA "ca" 0).Cert | quote }}`))
	first := release{t: t}.then(c)
	if !first.record.RenewAt.IsZero() {
		t.Errorf("it is renewed at %v", first.record.RenewAt)
	}
	differs(t, "the certificate", first.then(c).data("tls", "crt"), first.data("tls", "crt"))
}

func TestTooManyDrawsAreRefusedByName(t *testing.T) {
	for loop, want := range map[string]string{"5001": "limit of 5000 times", "501": "limit of 500 random values"} {
		c := one(configMap("a", "a: x{{ range until "+loop+" }}{{ randAlpha 2 }}{{ end }}"))
		if _, err := generated.NewTrace(t.Context(), c.renderer(t)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s draws gave %v", loop, err)
		}
	}
}
