package offline

import (
	"os"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/data/sops"
)

const (
	keyVariable     = "SOPS_AGE_KEY"
	keyFileVariable = "SOPS_AGE_KEY_FILE"
)

// ageKeys returns the keys of both variables, as sops does. It does not look where sops keeps a user's own, so that
// no command prints plain text unasked.
func ageKeys() (sops.Keys, error) {
	keys, err := sops.ParseKeys([]byte(os.Getenv(keyVariable)))
	if err != nil {
		return nil, cli.Usagef("%s: %v", keyVariable, err)
	}
	name := os.Getenv(keyFileVariable)
	if name == "" {
		return keys, nil
	}
	text, err := os.ReadFile(name)
	if err != nil {
		// The name is not repeated, as it may be a key in the wrong variable.
		return nil, cli.Usagef("%s does not name a file that can be read", keyFileVariable)
	}
	further, err := sops.ParseKeys(text)
	if err != nil {
		return nil, cli.Usagef("%s: %s: %v", keyFileVariable, name, err)
	}
	return append(keys, further...), nil
}
