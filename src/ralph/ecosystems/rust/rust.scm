; Tests: `#[test]`, rstest, test-case and proptest

((attribute_item (attribute) @_mark) @skip.if . (expression_statement) (#match? @_mark "^cfg\\("))
(attribute_item) @prefix
((attribute . (_) @test) (#match? @test "\\b(test|rstest|test_case|wasm_bindgen_test|quickcheck)$"))
((attribute . (_) @_name arguments: (_) @row) (#match? @_name "^(test_)?case\\b"))
((attribute . (identifier) @skip) (#any-of? @skip "ignore" "should_panic"))
((attribute) @throws (#match? @throws "^should_panic"))
((attribute) @skip.if (#match? @skip.if "^(cfg\\((?!test\\)$)|cfg_attr\\(.*\\bignore\\b)"))
((call_expression function: (_) @skip) (#match? @skip "^(std::)?process::exit$"))
; The line that declares a module of tests is all that keeps them in the build.
((attribute_item) @_mark . (mod_item name: (_) @body @assert !body) @class (#eq? @_mark "#[cfg(test)]"))
((macro_invocation macro: (_) @name (token_tree) @body) @embedded (#match? @body "#\\[\\s*test\\]"))
((macro_rule right: (_) @body) @embedded (#match? @body "#\\[\\s*test\\]") (#not-match? @body "[$]\\("))

; Assertions

((macro_invocation macro: (_) @fail) (#any-of? @fail "panic" "unreachable"))
([(macro_invocation macro: (_) @assert) (call_expression function: (_) @assert)]
  (#match? @assert "^(\\w+::)*(\\w*[aA]ssert|expect(?!ed)|(check|verify)(?![a-z]))"))
((token_tree (identifier) @assert) (#match? @assert "^\\w*assert"))
((macro_invocation macro: (_) @key (token_tree) @arguments) @claim
  (#set! "assert prop_assert" "{0}")
  (#set! "assert_eq prop_assert_eq" "{0} == {1}")
  (#set! "assert_ne prop_assert_ne" "{0} != {1}"))

; The language

(use_declaration argument: [(identifier) (use_as_clause)] @import)
(use_declaration argument: (scoped_identifier path: (_) @source name: (_) @import))
(scoped_use_list path: (_) @source list: (use_list [(identifier) (scoped_identifier) (use_as_clause)] @import))
((call_expression function: (field_expression value: (_) @rows field: (_) @_method) arguments: (arguments . (_) @body)) @loop
  (#eq? @_method "for_each"))
[(block) (unsafe_block) (async_block) (declaration_list) (expression_statement) (else_clause) (loop_expression)] @block
((macro_definition) @block (#match? @block "#\\[\\s*test\\]"))
[(struct_item) (enum_item) (type_item)] @nothing
[(impl_item (declaration_list (function_item) @method)) (trait_item (declaration_list (function_item) @method))]
(function_item) @function
[(mod_item) (impl_item) (trait_item)] @class
(closure_expression) @lambda
[(let_declaration) (const_item) (static_item) (assignment_expression) (compound_assignment_expr)] @bind
[(if_expression) (while_expression)] @if
(for_expression) @loop
(match_expression) @switch
(match_arm) @case
[(return_expression) (continue_expression) (break_expression)] @exit
