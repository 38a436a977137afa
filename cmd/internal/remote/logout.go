package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

func newLogoutCommand() *cobra.Command {
	var cache loginCache
	command := &cobra.Command{
		Use:   "logout URL",
		Short: "End this machine's sign-ins to a principal",
		Long: `Logout ends what "hubward login" began, on the principal and on this machine. Open watches and terminals end too.
The contexts stay in your kubeconfig, and work again after the next login.`,
		Example: "  hubward logout https://hubward.example.test",
		Args:    cobra.ExactArgs(1),
		RunE:    func(command *cobra.Command, args []string) error { return logOut(command, cache, args[0]) },
	}
	cache.addFlag(command)
	return command
}

func logOut(command *cobra.Command, cache loginCache, given string) error {
	address, err := principalAddress(given)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(cache.folder(address))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	said := "You were not signed in to"
	for _, entry := range entries {
		file := filepath.Join(cache.folder(address), entry.Name())
		if filepath.Ext(file) != ".json" {
			continue
		}
		err := withLogin(command.Context(), file, func(kept *login) error {
			if kept != nil {
				if err := kept.end(command.Context()); err != nil {
					return fmt.Errorf("you are still signed in: %w\nTry again, or delete %s, which has the only copy of the token", err, file)
				}
			}
			return os.Remove(file)
		})
		if err != nil {
			return err
		}
		said = "Signed out of"
	}
	_, err = fmt.Fprintln(command.OutOrStdout(), said, "https://"+address)
	return err
}
