package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
)

// Format is the value of -o. The zero value is the command's own form for people.
type Format string

// The formats for programs.
const (
	JSON Format = "json"
	YAML Format = "yaml"
)

const wordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"

// unreadableAsYAML finds what JSON leaves unescaped in a string, and a YAML parser refuses or takes for a line break.
var unreadableAsYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{fffe}\x{ffff}]`)

type formatFlag struct {
	format  *Format
	allowed []string
}

func (f formatFlag) String() string { return string(*f.format) }
func (f formatFlag) Type() string   { return "format" }

func (f formatFlag) Set(text string) error {
	if !slices.Contains(f.allowed, text) {
		return fmt.Errorf("must be one of %s", strings.Join(f.allowed, ", "))
	}
	*f.format = Format(text)
	return nil
}

// AddFormatFlag gives a command -o, which takes json, yaml and any further formats.
func AddFormatFlag(command *cobra.Command, format *Format, further ...Format) {
	allowed := []string{string(JSON), string(YAML)}
	for _, name := range further {
		allowed = append(allowed, string(name))
	}
	command.Flags().VarP(formatFlag{format, allowed}, "output", "o", "output format: "+strings.Join(allowed, ", "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
}

// Print writes a value as YAML if that is the format, else as JSON.
func (f Format) Print(out io.Writer, value any) error {
	if f != YAML {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	encoded = unreadableAsYAML.ReplaceAllFunc(encoded, func(found []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(found)[0]) })
	// Going through nodes keeps the order of fields and the text of numbers.
	var document yaml.Node
	if err := yaml.Unmarshal(encoded, &document); err != nil {
		return err
	}
	if err := useBlockStyle(&document); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return err
	}
	return encoder.Close()
}

// isWord reports whether every YAML reader takes text for a string. Asking the encoder is far slower.
func isWord(text string) bool {
	if text == "" || !unicode.IsLetter(rune(text[0])) || strings.Trim(text, wordCharacters) != "" {
		return false
	}
	return len(text) > len("false") || !slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(text))
}

func useBlockStyle(node *yaml.Node) error {
	if node.Tag == "!!str" && !isWord(node.Value) {
		if strings.TrimLeftFunc(node.Value, unicode.IsSpace) != node.Value {
			return nil // It keeps its quotes: the encoder misplaces a block that starts with white space.
		}
		// The encoder knows which strings a YAML 1.1 reader, such as kubectl, would mistake unquoted.
		return node.Encode(node.Value)
	}
	node.Style = 0
	for _, child := range node.Content {
		if err := useBlockStyle(child); err != nil {
			return err
		}
	}
	return nil
}
