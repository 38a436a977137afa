package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const eventPrefix = "io.hubward.notification."

// cloudEvent is in the structured mode of CloudEvents 1.0, so that the signature covers its attributes too.
type cloudEvent struct {
	SpecVersion string           `json:"specversion"`
	ID          string           `json:"id"`
	Source      string           `json:"source"`
	Type        string           `json:"type"`
	Subject     string           `json:"subject"`
	Time        time.Time        `json:"time"`
	ContentType string           `json:"datacontenttype"`
	Data        *v1alpha1.Notice `json:"data"`
}

func cloudEventOf(m *message, source string) cloudEvent {
	event := cloudEvent{
		SpecVersion: "1.0", ID: m.ID, Source: source, Type: eventPrefix + string(m.Notice.Event), Subject: m.Notice.Incident,
		Time: m.At.UTC().Truncate(time.Second), ContentType: "application/json", Data: m.Notice,
	}
	if m.Notice.Ended {
		event.Type = eventPrefix + "ended"
	}
	return event
}

// signingKey takes a key as Standard Webhooks writes it, or any other text as it is.
func signingKey(written string) ([]byte, error) {
	encoded, isStandard := strings.CutPrefix(written, "whsec_")
	if written == "" {
		return nil, nil
	} else if !isStandard {
		return []byte(written), nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, errors.New("starts with whsec_, and is not base64 after that")
	}
	return key, nil
}

// sign adds the headers of Standard Webhooks. The time is that of this try.
func (e endpoint) sign(header http.Header, id string, body []byte, now time.Time) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	header.Set("Content-Type", "application/cloudevents+json")
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", timestamp)
	if e.authorization != "" {
		header.Set("Authorization", e.authorization)
	}
	if e.key != nil {
		mac := hmac.New(sha256.New, e.key)
		fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
		header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
}
