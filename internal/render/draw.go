package render

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
)

// Draw is one call of a random or clock function.
type Draw struct {
	// ID is the same in each render of the same content, and unique within one.
	ID string
	// Origin is shared by a template's call and the one that it makes again when another includes it, as for a checksum.
	Origin   string
	Function string
	// Args is zero in an answer that was read from an object. Such a one is taken if the call could have given it.
	Args digest.Digest
	// Answer is JSON: text, a number, a time or a Certificate.
	Answer []byte
}

// Answers has, by a draw's ID, what to answer rather than draw anew. The first that suits the call is taken.
type Answers map[string][]Draw

// Certificate is what Helm's certificate functions give, in PEM.
type Certificate struct{ Cert, Key string }

// position is where a render has got to, which names its draws.
type position struct {
	// template is the one that Helm is running, and file the last that began, which may be included.
	template, file string
	inTemplate     map[string]int
	inFile         int
	// release is set within the helmCharts of a kustomization, where a chart may be there several times, and each
	// must keep its own values when another comes or goes.
	release string
}

func (p *position) next() (id, origin string) {
	if p.inTemplate == nil {
		p.inTemplate = map[string]int{}
	}
	template := p.release + p.template
	p.inTemplate[template]++
	p.inFile++
	return fmt.Sprint(template, "#", p.inTemplate[template]), fmt.Sprint(p.release, p.file, "#", p.inFile)
}

// draw calls a function that returns a value and perhaps an error, unless the request has its answer.
func (r *renderer) draw(name string, function reflect.Value, values []reflect.Value) []reflect.Value {
	if len(r.result.Draws) == limit.ChartDraws {
		// Not every function can return an error, and text/template turns a panic into one.
		panic(fmt.Errorf("the chart calls random and clock functions more than the limit of %d times", limit.ChartDraws))
	}
	call, args := []byte(name), make([]any, len(values))
	for i, value := range values {
		args[i] = value.Interface()
		call = fmt.Appendf(call, " %#v", args[i])
	}
	made := Draw{Function: name, Args: digest.Of(call)}
	made.ID, made.Origin = r.at.next()
	if made.Answer = r.answer(made, args); len(made.Answer) == 0 {
		results := function.Call(values)
		if len(results) > 1 && !results[1].IsNil() {
			return results
		}
		answer, _ := json.Marshal(results[0].Interface()) // It is text, a number, a time or a certificate.
		made.Answer = r.Chance.settle(offer{made.Args, answer})
	}
	r.result.Draws = append(r.result.Draws, made)

	results := make([]reflect.Value, function.Type().NumOut())
	for i := range results {
		results[i] = reflect.New(function.Type().Out(i)).Elem()
	}
	if err := json.Unmarshal(made.Answer, results[0].Addr().Interface()); err != nil {
		panic(fmt.Errorf("the stored answer is not one of %s", name))
	}
	return results
}

func (r *renderer) answer(call Draw, args []any) []byte {
	for _, given := range r.Answers[call.ID] {
		if given.Function == call.Function && (given.Args == call.Args || given.Args.IsZero() && couldGive(call.Function, args, given.Answer)) {
			return given.Answer
		}
	}
	return r.Chance.settle(offer{Call: call.Args})
}
