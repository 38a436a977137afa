package script

import (
	"cmp"
	"strconv"
	"strings"

	"go.starlark.net/syntax"
)

// Starlark counts loop turns and calls, but not what an operator or a method reads and makes. So the syntax tree is
// rewritten to do those through the functions in meter.go, whose names no script can write.
const (
	// hookOperator and hookAssign are followed by the operator.
	hookOperator = "$"
	hookAssign   = "$="
	hookMade     = "$made"
	hookSliced   = "$sliced"
	hookDict     = "$dict"
	hookMethod   = "$method"
	hookStored   = "$stored"
)

// shortList is the longest list that is written out and costs no more than the loop turn that makes it.
const shortList = 4

func instrument(statements []syntax.Stmt) []syntax.Stmt {
	var all []syntax.Stmt
	for _, statement := range statements {
		switch s := statement.(type) {
		case *syntax.AssignStmt:
			all = append(all, assignment(s)...)
			continue
		case *syntax.DefStmt:
			expressions(s.Params)
			s.Body = instrument(s.Body)
		case *syntax.ExprStmt:
			s.X = expression(s.X)
		case *syntax.IfStmt:
			s.Cond, s.True, s.False = expression(s.Cond), instrument(s.True), instrument(s.False)
		case *syntax.ForStmt:
			target(s.Vars)
			s.X, s.Body = expression(s.X), instrument(s.Body)
		case *syntax.WhileStmt:
			s.Cond, s.Body = expression(s.Cond), instrument(s.Body)
		case *syntax.ReturnStmt:
			s.Result = expression(s.Result)
		}
		all = append(all, statement)
	}
	return all
}

// assignment keeps the parts of x[key] in variables, so that they are evaluated once and yet a hook can see them.
func assignment(s *syntax.AssignStmt) []syntax.Stmt {
	if inner, hasParentheses := s.LHS.(*syntax.ParenExpr); hasParentheses {
		s.LHS = inner.X
		return assignment(s)
	}
	target(s.LHS)
	s.RHS = expression(s.RHS)
	named := func(name string) syntax.Expr { return &syntax.Ident{NamePos: s.OpPos, Name: name} }
	keep := func(name string, value syntax.Expr) syntax.Stmt {
		return &syntax.AssignStmt{OpPos: s.OpPos, Op: syntax.EQ, LHS: named(name), RHS: value}
	}
	charged := func(left syntax.Expr) syntax.Expr {
		return hook(hookAssign+operatorOf(s.Op).String(), s.OpPos, left, s.RHS)
	}
	switch left := s.LHS.(type) {
	case *syntax.Ident:
		if s.Op != syntax.EQ && !isCheap(operatorOf(s.Op), left, s.RHS) {
			s.RHS = charged(named(left.Name))
		}
	case *syntax.IndexExpr:
		before := []syntax.Stmt{keep("$x", left.X), keep("$key", left.Y)}
		left.X, left.Y = named("$x"), named("$key")
		if s.Op == syntax.EQ {
			before, s.RHS = append([]syntax.Stmt{keep("$value", s.RHS)}, before...), named("$value")
		} else {
			s.RHS = charged(&syntax.IndexExpr{X: named("$x"), Lbrack: left.Lbrack, Y: named("$key"), Rbrack: left.Rbrack})
		}
		return append(before, s, &syntax.ExprStmt{X: hook(hookStored, s.OpPos, named("$x"), named("$key"))})
	}
	return []syntax.Stmt{s}
}

// operatorOf returns + for +=, and so on. The two lists of tokens are in the same order.
func operatorOf(assign syntax.Token) syntax.Token { return assign - syntax.PLUS_EQ + syntax.PLUS }

func target(left syntax.Expr) {
	var parts []syntax.Expr
	switch t := left.(type) {
	case *syntax.IndexExpr:
		t.X, t.Y = expression(t.X), expression(t.Y)
	case *syntax.DotExpr:
		t.X = expression(t.X)
	case *syntax.ParenExpr:
		parts = []syntax.Expr{t.X}
	case *syntax.TupleExpr:
		parts = t.List
	case *syntax.ListExpr:
		parts = t.List
	}
	for _, part := range parts {
		target(part)
	}
}

func hook(name string, at syntax.Position, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: name}, Lparen: at, Args: args, Rparen: at}
}

func expressions(list []syntax.Expr) {
	for i, item := range list {
		list[i] = expression(item)
	}
}

// expression takes nil for a part that was left out.
func expression(expr syntax.Expr) syntax.Expr {
	switch x := expr.(type) {
	case *syntax.BinaryExpr:
		if x.X, x.Y = expression(x.X), expression(x.Y); !isCheap(x.Op, x.X, x.Y) {
			return hook(hookOperator+x.Op.String(), x.OpPos, x.X, x.Y)
		}
	case *syntax.UnaryExpr:
		x.X = expression(x.X)
	case *syntax.CallExpr:
		x.Fn = expression(x.Fn)
		arguments(x.Args)
	case *syntax.DotExpr:
		if x.X = expression(x.X); !cheapAttributes[x.Name.Name] {
			return hook(hookMethod, x.Dot, x)
		}
	case *syntax.IndexExpr:
		x.X, x.Y = expression(x.X), expression(x.Y)
	case *syntax.SliceExpr:
		if x.X, x.Lo, x.Hi, x.Step = expression(x.X), expression(x.Lo), expression(x.Hi), expression(x.Step); x.Step != nil {
			return hook(hookMade, x.Lbrack, x)
		}
		return hook(hookSliced, x.Lbrack, x)
	case *syntax.CondExpr:
		x.Cond, x.True, x.False = expression(x.Cond), expression(x.True), expression(x.False)
	case *syntax.LambdaExpr:
		expressions(x.Params)
		x.Body = expression(x.Body)
	case *syntax.ParenExpr:
		x.X = expression(x.X)
	case *syntax.DictEntry:
		x.Key, x.Value = expression(x.Key), expression(x.Value)
	default:
		return collection(expr)
	}
	return expr
}

func arguments(args []syntax.Expr) {
	expressions(args)
	for _, arg := range args {
		if spread, isUnary := arg.(*syntax.UnaryExpr); isUnary && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
			spread.X = hook(hookMade, spread.OpPos, spread.X)
		}
	}
}

func collection(expr syntax.Expr) syntax.Expr {
	var items []syntax.Expr
	switch x := expr.(type) {
	case *syntax.ListExpr:
		items = x.List
	case *syntax.TupleExpr:
		items = x.List
	case *syntax.DictExpr:
		lines := make([]string, len(x.List))
		for i, entry := range x.List {
			lines[i] = strconv.Itoa(int(syntax.Start(entry).Line))
		}
		expressions(x.List)
		return hook(hookDict, x.Lbrace, x, &syntax.Literal{Token: syntax.STRING, TokenPos: x.Lbrace, Value: strings.Join(lines, " ")})
	case *syntax.Comprehension:
		x.Body = expression(x.Body)
		for _, clause := range x.Clauses {
			switch c := clause.(type) {
			case *syntax.ForClause:
				target(c.Vars)
				c.X = expression(c.X)
			case *syntax.IfClause:
				c.Cond = expression(c.Cond)
			}
		}
		return hook(hookMade, x.Lbrack, x)
	}
	if len(items) > shortList {
		at := syntax.Start(expr)
		expressions(items)
		return hook(hookMade, at, expr)
	}
	expressions(items)
	return expr
}

// isCheap reports whether an operation takes little whatever its operands are. The = is that of a named argument.
func isCheap(op syntax.Token, x, y syntax.Expr) bool {
	left, _ := x.(*syntax.Literal)
	right, _ := y.(*syntax.Literal)
	literal := cmp.Or(left, right)
	switch op {
	case syntax.EQ, syntax.AND, syntax.OR, syntax.SLASH, syntax.SLASHSLASH, syntax.GTGT:
		return true
	case syntax.EQL, syntax.NEQ, syntax.LT, syntax.GT, syntax.LE, syntax.GE:
		return literal != nil
	case syntax.PLUS, syntax.MINUS:
		return literal != nil && literal.Token == syntax.INT
	default:
		return false
	}
}
