package cli

import (
	"github.com/spf13/cobra"

	"github.com/hubward/hubward/internal/source/signers"
)

const signersFlag = "allowed-signers"

// AddSignersFlag adds the flag that Signers reads.
func AddSignersFlag(command *cobra.Command) {
	command.Flags().String(signersFlag, "", "`file` of SSH allowed signers or OpenPGP keys, one of which must have signed the control repo's commits")
}

// Signers opens the file of allowed signers. It is nil if the flag is not given. An empty name, as of an unset variable, is an error.
func Signers(command *cobra.Command) (*signers.File, error) {
	flag := command.Flags().Lookup(signersFlag)
	switch {
	case flag == nil || !flag.Changed && flag.Value.String() == "":
		return nil, nil
	case flag.Value.String() == "":
		return nil, Usagef("--%s needs the name of a file", signersFlag)
	}
	return signers.Open(flag.Value.String())
}
