package fleet

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Tidy readies a status that was just decoded for keeping. It enforces the order and the bounds that an
// agent should have kept to, and shares the strings that recur across the fleet.
func Tidy(status *event.Status) *event.Status {
	status.Message = limit.Clip(status.Message, limit.MessageBytes)
	status.Commit = limit.Clip(status.Commit, 64)
	// Apps that are being removed come on top of the wanted ones.
	if kept := min(len(status.Apps), 2*limit.AppsPerCluster); kept < cap(status.Apps) {
		status.Apps = slices.Clone(status.Apps[:kept])
	}
	slices.SortFunc(status.Apps, func(a, b v1alpha1.AppStatus) int { return cmp.Compare(a.Name, b.Name) })
	for i := range status.Apps {
		app := &status.Apps[i]
		app.Name = limit.Clip(app.Name, 253)
		app.Message = limit.Clip(app.Message, limit.MessageBytes)
		app.HealthMessage = limit.Clip(app.HealthMessage, limit.MessageBytes)
		app.Sync, app.Health = unique.Make(app.Sync).Value(), unique.Make(app.Health).Value()
		if app.Applied == app.Received {
			app.Applied = app.Received
		}
	}
	if status.Keyring != nil {
		tidyKeyring(status.Keyring)
	}
	if status.Orders != nil {
		tidyOrders(status.Orders)
	}
	return status
}

// tidyOrders drops what no hub can have given, since the hub may take these back into its record.
func tidyOrders(obeyed *event.Orders) {
	seen := map[string]bool{}
	obeyed.Taking = obeyed.Taking[:min(len(obeyed.Taking), limit.Orders)]
	obeyed.Orders = slices.DeleteFunc(obeyed.Orders[:min(len(obeyed.Orders), limit.Orders)], func(order event.Order) bool {
		isSuspension := order.Kind == v1alpha1.OrderSuspension && order.Pin == nil
		isPin := order.Kind == v1alpha1.OrderPin && order.Pin != nil && order.App != ""
		isNamed := len(validation.IsDNS1123Label(order.ID)) == 0 && (order.App == "" || len(validation.IsDNS1123Subdomain(order.App)) == 0)
		repeats := seen[order.ID]
		seen[order.ID] = true
		return repeats || !isNamed || !isSuspension && !isPin
	})
	for i := range obeyed.Orders {
		order := &obeyed.Orders[i]
		order.By, order.Reason = limit.OneLine(order.By, limit.HistoryTextBytes), limit.OneLine(order.Reason, limit.HistoryTextBytes)
	}
}

// tidyKeyring drops whatever is no recipient, since people paste these into their .sops.yaml.
func tidyKeyring(keyring *v1alpha1.Keyring) {
	kept := min(len(keyring.Secrets), limit.KeySecrets)
	keyring.Partial, keyring.Secrets = keyring.Partial || kept < len(keyring.Secrets), append([]v1alpha1.KeySecret{}, keyring.Secrets[:kept]...)
	slices.SortFunc(keyring.Secrets, func(a, b v1alpha1.KeySecret) int { return cmp.Compare(a.Name, b.Name) })
	for i := range keyring.Secrets {
		secret := &keyring.Secrets[i]
		secret.Name, secret.Problem = limit.Clip(secret.Name, 253), limit.Clip(secret.Problem, limit.MessageBytes)
		secret.Recipients = slices.DeleteFunc(secret.Recipients[:min(len(secret.Recipients), limit.KeysPerSecret)], func(recipient string) bool {
			return !strings.HasPrefix(recipient, "age1") || strings.Trim(recipient, "abcdefghijklmnopqrstuvwxyz0123456789") != ""
		})
	}
}
