package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// span is where a secret is in a text, and the key that it has there, if any.
type span struct {
	start, end int
	key        string
}

// form is a way of writing a secret. The pattern's last group is the secret, and a group before that is a key that
// must be a secret's.
type form struct {
	// hint is in any text that matches. It spares most texts the pattern.
	hint    string
	pattern *regexp.Regexp
	// inFiles keeps the form from messages, whose prose it would fit.
	inFiles bool
}

const argument = `('[^'\n]*'|"[^"\n]*"|[^\s'"\\-]\S*)`

const (
	// definition is a call that sets a constant, a property or a variable, up to the value.
	definition = `\b(?:define|ini_set|setProperty|[Ss]etenv)\s*\(\s*["']([\w.-]+)["']\s*,\s*`
	// netrcEntry is an entry of .netrc, up to its password.
	netrcEntry = `(?m)(?:^[ \t]*|["'])(?:machine\s+\S+\s+(?:(?:login|account|port)\s+\S+\s+)*|default\s+login\s+\S+\s+)`
)

var forms = []form{
	{hint: "PRIVATE KEY", pattern: regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*(.*?)\s*(?:-----END|$)`)},
	{hint: "://", pattern: regexp.MustCompile(`https?://([\w-]{20,})@`)},
	{hint: "://hooks.", pattern: regexp.MustCompile(`://hooks\.slack\.com/\w+/([\w/]+)`)},
	{hint: "@tcp(", pattern: regexp.MustCompile(`\w:([^\s"]+)@tcp\(`)},
	{hint: "Bearer ", pattern: regexp.MustCompile(`\bBearer ([\w.~+/-]{12,}=*)`)},
	{hint: "Basic ", pattern: regexp.MustCompile(`\bBasic ([A-Za-z0-9+/]{15,}=*)`)},
	{hint: `"auth"`, pattern: regexp.MustCompile(`"auth":\s*"([A-Za-z0-9+/]{10,}=*)"`)},
	{hint: "auths", pattern: regexp.MustCompile(`"auth\\?"\s*:\s*\\?"([^"\\]+)`)},
	{hint: "jdbc:oracle:", pattern: regexp.MustCompile(`jdbc:oracle:\w+:[^\s/@:]+/("[^"\n]*"|[^\s"]+)@`)},
	{hint: "sig=", pattern: regexp.MustCompile(`(?:[?&]|&amp;)sig=([^\s&"'<]+)`)},
	{hint: "ignature=", pattern: regexp.MustCompile(`(?:[?&]|&amp;)(?:X-\w+-)?[Ss]ignature=([^\s&"'<]+)`)},
	{hint: "eyJ", pattern: regexp.MustCompile(`\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)`)},
	{hint: "gh", pattern: regexp.MustCompile(`\b(gh[pousr]_\w{30,})`)},
	{hint: "github_pat_", pattern: regexp.MustCompile(`\b(github_pat_\w{30,})`)},
	{hint: "glpat-", pattern: regexp.MustCompile(`\b(glpat-[\w-]{20,})`)},
	{hint: "xox", pattern: regexp.MustCompile(`\b(xox[abps]-[\w-]{10,})`)},
	{hint: "AGE-SECRET-KEY-", pattern: regexp.MustCompile(`(AGE-SECRET-KEY-\w+)`)},
	{hint: "</", pattern: regexp.MustCompile(`<([\w.:-]+)(?: [^<>]*)?>\s*(<!\[CDATA\[.{0,200}?\]\]>|[^<]*[^<\s])\s*</`)},
	{hint: "</name>", pattern: regexp.MustCompile(`<name>([\w.-]+)</name>\s*<value>([^<]+)`)},
	{hint: "--", inFiles: true, pattern: regexp.MustCompile(`(?:^|\s)(--[\w.-]+)[ \t]+` + argument)},
	{hint: `",`, inFiles: true, pattern: regexp.MustCompile(`"(--?[\w.-]+)",\s*"([^"-][^"]*)"`)},
	{hint: " ", inFiles: true, pattern: regexp.MustCompile(`(?m)^[ \t]*([\w.-]+)[ \t]+("[^"\n]*"|[^\s=:{]\S*);?[ \t\r]*$`)},
	{hint: " '", inFiles: true, pattern: regexp.MustCompile(`(?i)\b(?:identified by|password) '([^'\n]+)'`)},
	{hint: "(", inFiles: true, pattern: regexp.MustCompile(definition + `'((?:[^'\\\n]|\\.)+)'`)},
	{hint: "(", inFiles: true, pattern: regexp.MustCompile(definition + `"((?:[^"\\\n]|\\.)+)"`)},
	{hint: "password", inFiles: true, pattern: regexp.MustCompile(netrcEntry + `password\s+("[^"\n]*"|\S+)`)},
	{hint: "432:", inFiles: true, pattern: regexp.MustCompile(`(?m)(?:^|[\s"'])[\w.*-]+:[56]432:[\w*-]+:[\w.*@-]+:(\S+)`)},
	{hint: "sqlplus ", inFiles: true, pattern: regexp.MustCompile(`\bsqlplus (?:-\w+ )*\w+/([^\s@]+)`)},
	{hint: "curl ", inFiles: true, pattern: regexp.MustCompile(`\s(?:-u|--user) ['"]?[\w.@-]+:([^\s'"]+)`)},
	{hint: "mysql", inFiles: true, pattern: regexp.MustCompile(`\bmysql\w* (?:[^\n|;&]* )?-p` + argument)},
}

// urlPassword reaches the last @ before the host. Its first branch passes over a port, and its second stops at the next URL.
var urlPassword = regexp.MustCompile(`://[^/\s:"]*:(?:\d+[/,?]|((?:[^\s"@:]|:+[^\s"@:/])+:*(?:@[^\s"@/,?]*)*)@)`)

// pgpassLine is host:port:database:user:password. With an unusual port, only the file's name tells it from other text.
var pgpassLine = regexp.MustCompile(`(?m)^(?:(?:[^:\\\n]|\\.)*:){4}([^\r\n]+)`)

func findInPgpass(text string) (found []span) {
	for _, at := range pgpassLine.FindAllStringSubmatchIndex(text, -1) {
		if !isHarmless(text[at[2]:at[3]]) {
			found = append(found, span{start: at[2], end: at[3]})
		}
	}
	return found
}

// findInText returns the secrets that give themselves away. A file is also read line by line, and a message is not.
func findInText(text string, isFile bool) (found []span) {
	add := func(start, end int, key string) {
		if start >= 0 && !isHarmless(strings.Trim(text[start:end], `"';`)) {
			found = append(found, span{start, end, key})
		}
	}
	if strings.Contains(text, "://") && strings.Contains(text, "@") {
		for _, at := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
			add(at[2], at[3], "")
		}
	}
	for _, one := range forms {
		if one.inFiles && !isFile || !strings.Contains(text, one.hint) {
			continue
		}
		for _, at := range one.pattern.FindAllStringSubmatchIndex(text, -1) {
			if one.pattern.NumSubexp() == 1 {
				add(at[2], at[3], "")
			} else if key := text[at[2]:at[3]]; isCredential(key) {
				add(at[4], at[5], key)
			}
		}
	}
	if strings.ContainsAny(text, "={") || isFile && strings.Contains(text, ":") {
		found = append(found, findSettings(text, isFile)...)
	}
	return found
}

// replace joins the spans that overlap, since masking one of two would leave the rest of the other.
func replace(text string, found []span, hide func(span) string) string {
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.key, a.key)) })
	var masked strings.Builder
	done := 0
	for i := 0; i < len(found); {
		joined := found[i]
		for i++; i < len(found) && found[i].start <= joined.end; i++ {
			joined.end = max(joined.end, found[i].end)
		}
		masked.WriteString(text[done:joined.start] + hide(joined))
		done = joined.end
	}
	return masked.String() + text[done:]
}
