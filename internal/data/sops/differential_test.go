package sops_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/testkit/sopstest"
)

// author writes random files.
type author struct {
	*rand.Rand
	keys int
}

func (a *author) one(of ...string) string { return of[a.IntN(len(of))] }

func (a *author) key() string {
	a.keys++
	return fmt.Sprintf(a.one("k%d", "k%d", "secret%d", "k%d_unencrypted", "k%d_enc", "a.b-%d"), a.keys)
}

func (a *author) text() string {
	return a.one("", "hunter2", "yes", "0123", "1e3", "null", "two words", "naïve ☃", "a: b", "# no comment", "<&>", `back\slash`, "it's", `say "so"`,
		"two\nlines", "ends\n", "ends\n\n", " padded ", "---", "a=b;c", "2001-01-01", strings.Repeat("long ", 40))
}

func (a *author) scalar() string {
	if a.IntN(2) == 0 {
		return strconv.Quote(a.text())
	}
	return a.one("0", "-7", "123456789012", "1.5", "2.0", "1e21", "-0.000001", "true", "false", "null", "[]", "{}")
}

func (a *author) yaml(indent string, depth int, isList bool) (text string) {
	for range 1 + a.IntN(4) {
		lead := indent + "-"
		if !isList {
			lead = indent + a.key() + ":"
		}
		if a.IntN(5) == 0 {
			text += indent + a.one("# a note\n", "#sops:mark\n", "# one\n"+indent+"# two\n")
		}
		if depth > 0 && a.IntN(3) == 0 {
			text += lead + "\n" + a.yaml(indent+"  ", depth-1, a.IntN(2) == 0)
		} else {
			text += lead + " " + a.one(a.scalar(), a.scalar(), a.scalar(), a.one("2001-12-14T21:59:43.1-05:00", "2002-12-14", "0x1F", "~"), "plain # inline") + "\n"
		}
	}
	return text
}

func (a *author) json(depth int, isList bool) string {
	var members []string
	for range 1 + a.IntN(4) {
		member := a.scalar()
		if depth > 0 && a.IntN(3) == 0 {
			member = a.json(depth-1, a.IntN(2) == 0)
		}
		if !isList {
			member = strconv.Quote(a.key()) + ": " + member
		}
		members = append(members, member)
	}
	if isList {
		return "[" + strings.Join(members, ", ") + "]"
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func (a *author) pairs() (text string) {
	for range 2 + a.IntN(6) {
		text += a.one("", "", "# a note\n") + a.key() + "=" + strings.ReplaceAll(a.text(), "\n", `\n`) + "\n"
	}
	return text
}

func (a *author) file(name string) string {
	switch name {
	case "a.yaml":
		return a.yaml("", 3, false) + "base: &base {user: shop, pin: 7}\ncopy: *base\nmore: {<<: *base, pin: 8}\n---\n" + a.yaml("", 3, false)
	case "a.json":
		return a.json(3, false)
	case "a.env":
		return a.pairs()
	case "a.ini":
		return a.one("", a.pairs()) + "; about it\n[one]\n" + a.pairs() + "[secret]\n" + a.pairs()
	}
	data := make([]byte, 1+a.IntN(200))
	for i := range data {
		data[i] = byte(a.UintN(256))
	}
	return string(data)
}

func decrypt(name, text string, keys sops.Keys) (string, error) {
	file, err := sops.Parse(name, []byte(text))
	if err != nil {
		return "", err
	}
	plain, err := file.Decrypt(keys)
	if err != nil {
		return "", err
	}
	return string(plain.Data), nil
}

func TestDecryptingEqualsSOPS(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	rules := []string{
		"--unencrypted-suffix=_unencrypted", "--encrypted-regex=^secret", "--unencrypted-regex=[05]$", "--encrypted-suffix=_enc",
		"--encrypted-comment-regex=sops:mark", "--unencrypted-comment-regex=sops:mark",
	}
	for seed, name := range strings.Fields(strings.Repeat("a.yaml a.json a.yaml a.env a.ini a.yaml a.bin ", 6)) {
		t.Run(fmt.Sprint(seed, name), func(t *testing.T) {
			t.Parallel()
			a := &author{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			args := []string{"--encrypt", "--age", key.Recipient}
			if rule := rules[seed%len(rules)]; name == "a.yaml" || name != "a.bin" && !strings.Contains(rule, "comment") {
				args = append(args, rule)
			}
			if a.IntN(3) == 0 {
				args = append(args, "--mac-only-encrypted")
			}
			encrypted, err := key.Run(t, name, a.file(name), args...)
			if err != nil || !sops.Encrypted([]byte(encrypted)) {
				t.Fatalf("%v\n%s", err, encrypted)
			}
			want, err := key.Run(t, name, encrypted, "decrypt")
			if err != nil {
				t.Fatalf("%v\n%s", err, encrypted)
			}
			for _, saved := range []string{encrypted, "\uFEFF" + strings.ReplaceAll(encrypted, "\n", "\r\n")} {
				if got, err := decrypt(name, saved, key.Keys); err != nil || got != want {
					t.Fatalf("%v\n%s\n%s", err, cmp.Diff(want, got), saved)
				}
			}
		})
	}
}

func TestATamperedFileIsRefusedAsSOPSRefusesIt(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	const plain = "name: db\ndata:\n  first: hunter2\n  second: other\n  list: [one, two]\n"
	edits := map[string][2]string{
		"a plain value changes":    {`name: db`, `name: other`},
		"a value goes":             {` +first: .*\n`, ``},
		"a key is renamed":         {`first:`, `third:`},
		"values are swapped":       {`first: (.*)\n( +)second: (.*)`, "first: $3\n${2}second: $1"},
		"items are swapped":        {`( +- ENC.*\n)( +- ENC.*\n)`, `$2$1`},
		"an item poses as comment": {`(- ENC.*)type:str`, `${1}type:comment`},
		"a value is in the clear":  {`first: .*`, `first: hunter2`},
		"a value changes its type": {`(first: .*)type:str`, `${1}type:int`},
		"the time changes":         {`lastmodified: "2`, `lastmodified: "1`},
		"the MAC goes":             {` +mac: .*\n`, ``},
		"the MAC covers less":      {`    version:`, "    mac_only_encrypted: true\n    version:"},
		"the data key is damaged":  {`YWdl`, `YWdm`},
		"a document is added":      {`\z`, "---\nname: more\n"},
	}
	encrypted := key.Encrypt(t, "a.yaml", plain, "--encrypted-regex=^data$")
	for name, edit := range edits {
		edited := regexp.MustCompile(edit[0]).ReplaceAllString(encrypted, edit[1])
		_, theirs := key.Run(t, "a.yaml", edited, "decrypt")
		if _, err := decrypt("a.yaml", edited, key.Keys); theirs == nil || err == nil || strings.Contains(err.Error(), "hunter2") || !sops.Encrypted([]byte(edited)) {
			t.Errorf("when %s, sops says %v, and we say %v", name, theirs, err)
		}
	}
	if _, err := decrypt("a.yaml", encrypted+"---\n"+key.Encrypt(t, "a.yaml", plain), key.Keys); err == nil || !strings.Contains(err.Error(), "encrypted apart") {
		t.Errorf("two files in one give %v", err)
	}
}

func TestWhatWeDecryptSOPSReadsAsTheOriginal(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	want := map[string]any{"texts": []any{"\nlate", "  indented\nblock\n", "\ttab\n", "cr\r\nlf", "on", "1_000", "~"}, "numbers": []any{1.0, 0.25, -3e30}}
	original, _ := json.Marshal(want)
	plain, err := decrypt("a.yaml", key.Encrypt(t, "a.json", string(original), "--output-type=yaml"), key.Keys)
	if err != nil {
		t.Fatal(err)
	}
	again, err := key.Run(t, "a.yaml", key.Encrypt(t, "a.yaml", plain), "decrypt", "--output-type=json")
	var got map[string]any
	if err != nil || json.Unmarshal([]byte(again), &got) != nil || !cmp.Equal(got, want) {
		t.Errorf("%v\n%s", err, cmp.Diff(want, got))
	}
	if got, err := decrypt("a.env", key.Encrypt(t, "a.env", "\uFEFFA=b\r\nC=d\r\n"), key.Keys); err != nil || got != "A=b\r\nC=d\r\n" {
		t.Errorf("a dotenv file from Windows gives %q, %v", got, err)
	}
}
