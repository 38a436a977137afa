package notify

import (
	"regexp"
	"strings"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	linkLabel = "Open in Hubward"
	// gap is a space of no width.
	gap = "\u200b"
)

var (
	// mention leaves alone an address, and an image's digest.
	mention = regexp.MustCompile(`\B@`)
	// markup breaks up what a chat would make a link or a date of, even in a field for plain text.
	markup = strings.NewReplacer("://", ":"+gap+"//", "www.", "www"+gap+".", "](", "]"+gap+"(", "{{", "{"+gap+"{")

	slackEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

func inert(text string) string { return markup.Replace(mention.ReplaceAllString(text, "@"+gap)) }

// slackMessage is for an incoming webhook. Text is what a push notification shows, and a chat that has no blocks.
type slackMessage struct {
	Text        string       `json:"text"`
	Markdown    bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Emoji is only for plain text.
	Emoji *bool `json:"emoji,omitempty"`
}

func slackMessageOf(notice *v1alpha1.Notice) slackMessage {
	texts := append([]string{signOf(notice) + " " + notice.Title}, lines(notice)...)
	var sent slackMessage
	for i, text := range texts {
		texts[i] = slackEntities.Replace(inert(text))
		sent.Blocks = append(sent.Blocks, slackBlock{"section", slackText{"plain_text", clipEscaped(texts[i]), new(false)}})
	}
	link := "<" + slackEntities.Replace(notice.Link) + "|" + linkLabel + ">"
	sent.Blocks = append(sent.Blocks, slackBlock{"section", slackText{Type: "mrkdwn", Text: link}})
	sent.Text = strings.Join(append(texts, link), "\n")
	return sent
}

// clipEscaped keeps a text within what one of Slack's blocks takes.
func clipEscaped(text string) string {
	const most = 3000
	runes := []rune(text)
	return string(runes[:min(len(runes), most)])
}

// signOf lets a reader tell a beginning from an end at a glance.
func signOf(notice *v1alpha1.Notice) string {
	switch colorOf(notice) {
	case "good":
		return "🟢"
	case "attention":
		return "🔴"
	}
	return "🟡"
}

// colorOf is in the words of Adaptive Cards.
func colorOf(notice *v1alpha1.Notice) string {
	switch event := notice.Event; {
	case notice.Ended, event == v1alpha1.EventComplete, event == v1alpha1.EventTest:
		return "good"
	case event == v1alpha1.EventFailed, event == v1alpha1.EventHalted, event == v1alpha1.EventHeld, event == v1alpha1.EventOffline:
		return "attention"
	}
	return "warning"
}

// teamsMessage is for a workflow that posts the cards which a webhook brings.
type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string `json:"contentType"`
	Content     card   `json:"content"`
}

type card struct {
	Schema  string       `json:"$schema"`
	Type    string       `json:"type"`
	Version string       `json:"version"`
	Body    []richText   `json:"body"`
	Actions []cardAction `json:"actions"`
}

// richText is used in place of a TextBlock, whose text is Markdown.
type richText struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
	Color  string `json:"color,omitempty"`
}

type cardAction struct {
	Type  string `json:"type"`
	Title string `json:"title"`
	URL   string `json:"url"`
}

func teamsMessageOf(notice *v1alpha1.Notice) teamsMessage {
	content := card{
		Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.4",
		Actions: []cardAction{{"Action.OpenUrl", linkLabel, notice.Link}},
	}
	for i, text := range append([]string{notice.Title}, lines(notice)...) {
		run := textRun{Type: "TextRun", Text: strings.ReplaceAll(inert(text), "<", "<"+gap)}
		if i == 0 {
			run.Weight, run.Color = "bolder", colorOf(notice)
		}
		content.Body = append(content.Body, richText{"RichTextBlock", []textRun{run}})
	}
	return teamsMessage{"message", []teamsAttachment{{"application/vnd.microsoft.card.adaptive", content}}}
}
