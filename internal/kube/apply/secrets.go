package apply

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
)

// quotedValue matches from where the API server starts to print a value that has the wrong type. That is masked
// however short it is.
var quotedValue = regexp.MustCompile(`(?s)(, got |cannot unmarshal number ).*`)

// mistypedValue is quotedValue for an object that is only partly secret. It leaves the other faults readable.
var mistypedValue = regexp.MustCompile(`(expected (?:string|boolean|list|map), got ).*|(cannot unmarshal number )\S+`)

// FoldStringData moves a Secret's stringData into its data, as the API server would. Applied as stringData,
// the values would have no manager: drift would go unseen, and removed keys would stay.
func FoldStringData(secret *unstructured.Unstructured) {
	plain, _ := secret.Object["stringData"].(map[string]any)
	data, isMap := secret.Object["data"].(map[string]any)
	if len(plain) == 0 || !isMap && secret.Object["data"] != nil {
		return
	}
	if data == nil {
		data = map[string]any{}
		secret.Object["data"] = data
	}
	for key, value := range plain {
		// A value of another type stays behind, for the API server to refuse.
		switch value := value.(type) {
		case string:
			data[key] = base64.StdEncoding.EncodeToString([]byte(value))
			delete(plain, key)
		case nil:
			data[key] = nil
			delete(plain, key)
		}
	}
	if len(plain) == 0 {
		delete(secret.Object, "stringData")
	}
}

// MaskRefusal returns the API server's refusal of an object with all that is secret in the object masked, and the
// data of the Secrets given. The cause can still be inspected with errors.As.
func MaskRefusal(err error, object *unstructured.Unstructured, secrets ...*unstructured.Unstructured) error {
	message := err.Error()
	if manifest.IsSecret(object) {
		message = quotedValue.ReplaceAllString(message, "${1}"+mask.Placeholder)
	}
	var known mask.Secrets
	own := mask.Find(object.Object)
	if len(own) > 0 {
		message = mistypedValue.ReplaceAllString(message, "${1}${2}"+mask.Placeholder)
	}
	for _, secret := range own {
		known.AddLines(secret)
		// One that is too short to look for everywhere is still masked where it is quoted whole.
		message = strings.ReplaceAll(message, "value: "+secret+":", "value: "+mask.Placeholder+":")
		message = strings.ReplaceAll(message, "value: "+strconv.Quote(secret), "value: "+strconv.Quote(mask.Placeholder))
	}
	for _, secret := range secrets {
		known.AddDocument(secret.Object)
	}
	return maskedError{message: abridge(known.Text(message)), cause: err}
}

// abridge cuts the middle of a refusal that prints a whole spec between the field and the reason.
func abridge(message string) string {
	const head, tail = 250, 400
	if len(message) <= head+tail {
		return message
	}
	return strings.ToValidUTF8(message[:head]+" … "+message[len(message)-tail:], "")
}

type maskedError struct {
	message string
	cause   error
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.cause }
