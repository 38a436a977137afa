package health

import (
	"slices"
	"strings"
	"unicode"
)

// sense is what a word says of an object. A later one outweighs an earlier in the same phrase.
type sense int

const (
	senseNone sense = iota
	senseWell
	senseBusy
	sensePaused
	senseFailed
)

// mostWords is how much of a phrase is read. What follows is detail, in which any word may turn up.
const mostWords = 8

var senses = func() map[string]sense {
	all := map[string]sense{}
	for meaning, words := range map[sense]string{
		senseWell: `accepted admitted applied attached available bound complete completed compliant configured connected
			created deployed done established finished green healthy initialized installed ok online programmed provisioned
			ready reconciled resolved scheduled succeeded success successful successfully synced synchronized valid validated`,
		senseBusy: `applying awaiting bootstrapping building configuring connecting creating deleting deploying expanding finalising
			finalizing inprogress initialising initializing installing issuing migrating missing notready pending
			preparing processing progress progressing promoting provisioning queued reconciling recovering restarting restoring
			retrying rolling scaling scheduling starting stopping submitted syncing terminating unavailable unknown unready
			updating upgrading waiting`,
		sensePaused: `paused suspended`,
		senseFailed: `aborted backoff broken canceled cancelled conflicted crash crashed crashing degraded denied err error errored errors
			exceeded exception fail failed failing failure failures fatal faulted forbidden invalid misconfigured noncompliant
			red rejected stalled terminal timeout unauthorized unhealthy unrecoverable unsupported`,
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = meaning
		}
	}
	return all
}()

// wordsOf splits CamelCase, SNAKE_CASE or prose into lower-case words.
func wordsOf(phrase string) []string {
	var words []string
	start := 0
	for i := 0; i <= len(phrase) && len(words) < mostWords; i++ {
		isLetter := i < len(phrase) && (isUpper(phrase, i) || isLower(phrase, i))
		begins := i > 0 && isUpper(phrase, i) && (isLower(phrase, i-1) || isLower(phrase, i+1))
		if isLetter && !begins {
			continue
		}
		if i > start {
			words = append(words, strings.Map(unicode.ToLower, phrase[start:i]))
		}
		if start = i; !isLetter {
			start++
		}
	}
	return words
}

func isUpper(text string, i int) bool { return i < len(text) && 'A' <= text[i] && text[i] <= 'Z' }
func isLower(text string, i int) bool { return i < len(text) && 'a' <= text[i] && text[i] <= 'z' }

func isNegation(word string) bool {
	return word == "no" || word == "not" || word == "non" || word == "without"
}

// senseOf reads a phase or a reason. "NoErrors" says nothing, and "NotReady" is no failure.
func senseOf(phrase string) sense {
	if strings.EqualFold(phrase, "new") {
		return senseBusy
	}
	found, negated := senseNone, false
	for _, word := range wordsOf(phrase) {
		meaning := senses[word]
		switch {
		case !negated:
		case meaning == senseWell || word == "found":
			meaning = senseBusy
		default:
			meaning = senseNone
		}
		found = max(found, meaning)
		negated = isNegation(word) || negated && senses[word] == senseNone && word != "found"
	}
	return found
}

// polarityOf says what it means that a condition of a type is True.
func polarityOf(conditionType string) sense {
	name := conditionType[strings.LastIndexAny(conditionType, "./")+1:]
	words := wordsOf(name)
	switch {
	case len(words) == 0 || words[0] == "on" || words[0] == "last":
		// "OnFailureHookRun" and "LastBackupFailed" are not about the object as it is now.
		return senseNone
	case name == "ResolvedRefs" || strings.HasSuffix(name, "UpToDate"):
		return senseWell
	case words[0] == "partially":
		return senseBusy
	case senses[words[len(words)-1]] == senseWell && !slices.ContainsFunc(words, isNegation):
		// The last word decides, as in "FailureDomainsReady".
		return senseWell
	}
	if meaning := senseOf(name); meaning != senseWell {
		return meaning
	}
	return senseNone
}
