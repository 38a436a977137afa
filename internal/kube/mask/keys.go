package mask

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"
)

func setOf(words string) sets.Set[string] { return sets.New(strings.Fields(words)...) }

var (
	// credentials count anywhere in a key, also as the end of a word, as in PGPASSWORD.
	credentials = strings.Fields("password passwd passwordhash passphrase secret token credential requirepass masterauth dockerconfigjson dockerconfig")
	// lastWords are too common to count anywhere but at the end of a key.
	lastWords = setOf("pass dbpass pwd pw bindpw rootpw dsn psk cred salt authorization")
	// keyKinds make a secret of "key".
	keyKinds = setOf("api access private signing encryption license secret master tls ssh auth shared account client app session hmac")
	// harmlessPairs end in one of the above, and are something else.
	harmlessPairs = sets.New(
		"pull secret", "external secret", "sealed secret", "tls secret", "from secret", "ca secret", "cert secret",
		"max token", "min token", "num token", "proxy pass", "fastcgi pass", "uwsgi pass", "grpc pass")
	// descriptions end a key that names, finds or configures a secret, and does not hold it.
	descriptions = setOf(`name namespace ref reference selector file filename path dir directory mount volume store class
		provider backend engine source generator template type kind group version uid id arn label annotation description
		enabled disabled optional required mode method policy strategy format encoding algorithm size length len count limit
		ttl timeout interval period duration lifetime age expiry expiration rotation second minute hour day time timestamp
		audience issuer scope role region host port endpoint address header field property prefix suffix image tag replica
		checksum authentication sh`)
	// names end a key whose value may well be the same text as a weak password.
	names = setOf("name namespace kind version cluster")

	notSecret = regexp.MustCompile(`^(?:(?i:true|false|yes|no|on|off|null|none|~|\{\}|\[\])|` +
		`\$\(\w+\)|\$\{[\w.]+\}|\$[A-Z][A-Z_]*|\{\{[^{}"]*\}\}|` +
		`/(?:etc|var|run|mnt|opt|usr|home|tmp|app|data|config|secrets?|vault|certs?|tls)/[\w./-]*)$`)
)

// isHarmless reports whether a value says nothing though its key looks secret: it is a switch, a variable or a path.
func isHarmless(value string) bool { return value == "" || notSecret.MatchString(value) }

// wordsOf splits the last segment of a key, in any convention, into singular words in small letters.
func wordsOf(key string) []string {
	key = key[strings.LastIndexByte(key, '/')+1:]
	isUpper := func(i int) bool { return 'A' <= key[i] && key[i] <= 'Z' }
	isLower := func(i int) bool { return i < len(key) && 'a' <= key[i] && key[i] <= 'z' }
	words, start := make([]string, 0, 4), 0
	for i := range len(key) + 1 {
		isLetter := i < len(key) && (isUpper(i) || isLower(i))
		if isLetter && (i == start || !isUpper(i) || !isLower(i-1) && !isLower(i+1)) {
			continue
		}
		if word := strings.ToLower(key[start:i]); strings.HasSuffix(word, "ss") || word == "tls" {
			words = append(words, word)
		} else if word != "" {
			words = append(words, strings.TrimSuffix(word, "s"))
		}
		if start = i; !isLetter {
			start++
		}
	}
	return words
}

// lastTwo returns the last words of a key, and nothing for those that it lacks.
func lastTwo(words []string) (before, last string) {
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	if len(words) > 0 {
		last = words[len(words)-1]
	}
	return before, last
}

// describes reports whether a key is about a secret, as secretName and passwordKey are.
func describes(words []string) bool {
	before, last := lastTwo(words)
	if before == "secret" && last == "id" {
		return false // Vault's AppRole signs in with it.
	}
	namesSecret := last == "secret" && (before == "password" || before == "credential")
	return descriptions.Has(last) || namesSecret || before == "password" && last == "key" || slices.Contains(words, "existing")
}

// isCredential reports whether a key holds a secret itself.
func isCredential(key string) bool {
	words := wordsOf(key)
	before, last := lastTwo(words)
	if describes(words) || last == "url" || last == "uri" || strings.HasPrefix(key, "checksum/") {
		return false
	}
	if lastWords.Has(last) && !harmlessPairs.Has(before+" "+last) || before == "basic" && last == "auth" {
		return true
	}
	before = ""
	for _, word := range words {
		kind, isKey := strings.CutSuffix(word, "key")
		if isKey && (keyKinds.Has(kind) || kind == "" && keyKinds.Has(before)) {
			return true
		}
		ends := func(credential string) bool { return strings.HasSuffix(word, credential) }
		if slices.ContainsFunc(credentials, ends) && !harmlessPairs.Has(before+" "+word) {
			return true
		}
		before = word
	}
	return false
}

// isSecretFlag reports whether an argument is a flag whose value, the next argument, is secret.
func isSecretFlag(argument any) bool {
	flag, _ := argument.(string)
	return strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && !strings.ContainsFunc(flag, unicode.IsSpace) && isCredential(flag)
}
