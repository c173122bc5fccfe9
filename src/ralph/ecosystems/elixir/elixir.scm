; Tests: ExUnit. In Elixir, definitions and control flow are calls too.

((call target: (identifier) @_name (arguments . (_) @name)) @test (#any-of? @_name "test" "property"))
((call target: (identifier) @_name (arguments . (_) @name)) @suite (#any-of? @_name "describe" "defmodule"))
((call target: (identifier) @inline) (#any-of? @inline "setup" "setup_all"))
((unary_operator operand: (call target: (identifier) @_name)) @prefix (#eq? @_name "tag"))
((unary_operator operand: (call target: (identifier) @_name (arguments) @skip))
  (#match? @_name "^(module|describe)?tag$")
  (#match? @skip "(?i)^:?(skip|pending|ignore|disable|flaky|broken|quarantine|manual|wip\\b)(?!: false)"))
((call target: (dot) @_name (arguments) @_options) @focus (#match? @_name "^ExUnit\\.(start|configure)$") (#match? @_options "exclude:|only:"))
((call target: (dot) @skip) (#any-of? @skip "System.halt" "System.stop"))

; Assertions

((call target: (identifier) @fail) (#any-of? @fail "flunk" "raise"))
((call target: (identifier) @assert) (#match? @assert "^(assert|refute|catch_|doctest$|expect$|verify)"))
((call target: (identifier) @key (arguments . (_) @actual)) @claim (#set! assert "{actual}") (#set! refute "! {actual}"))
((call target: (_) (arguments) @spell) (#not-match? @spell "^\\(") (#set! read-as "( {self} )"))
((unary_operator operator: "@" operand: (identifier) @actual) @spell (#set! read-as "{actual}"))
(arguments (list "[" @ignore . (keywords) . "]" @ignore) .)
(interpolation) @hole

; The language

((call target: (identifier) @_name (arguments . (alias) @import @source)) (#any-of? @_name "alias" "import" "require"))
((call
  target: (identifier) @_name
  (arguments . [
    (identifier) @name
    (call target: (_) @name (arguments) @parameters)
    (binary_operator left: (call target: (_) @name (arguments) @parameters))])
  (do_block) @body) @function
  (#any-of? @_name "def" "defp" "defmacro" "defmacrop"))
((call target: (identifier) @_name (arguments . (call target: (_) @name (arguments) @parameters) (keywords (pair value: (_) @body)))) @function
  (#any-of? @_name "def" "defp"))
((call target: (identifier) @_name (arguments . (binary_operator left: (_) @names operator: "<-" right: (_) @rows) .) (do_block) @body) @loop
  (#eq? @_name "for"))
((call target: (dot) @_name (arguments . (_) @rows . (anonymous_function) @body)) @loop (#eq? @_name "Enum.each"))
((call target: (identifier) @_name (do_block) @block) (#any-of? @_name "def" "defp" "defmacro" "defmacrop" "for"))
((unary_operator operator: "@" operand: (call target: (identifier) @left (arguments . (_) @right .))) @bind
  (#not-match? @left "^(module|describe)?tag$"))
(binary_operator operator: "=") @bind
[(body) (block)] @block
(anonymous_function (stab_clause left: (_) @parameters right: (_) @body) .) @lambda
(anonymous_function (stab_clause right: (_) @body) .) @lambda
(do_block) @lambda @body
