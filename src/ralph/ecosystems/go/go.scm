; Tests: `testing`, testify and Ginkgo

((function_declaration name: (_) @_name body: (_) @_body) @focus
  (#eq? @_name "TestMain")
  (#not-match? @_body "(?ms)\\A(?!.*Exit\\(0\\)).*^[^/\\n]*\\b(Run|VerifyTestMain)\\("))
((function_declaration name: (_) @_name) @do (#eq? @_name "TestMain"))
((function_declaration name: (_) @test) (#match? @test "^(Test|Example|Fuzz)(?![a-z])"))
((method_declaration name: (_) @test) (#match? @test "^Test(?![a-z])"))
((function_declaration name: (_) @setup) (#eq? @setup "init"))
((call_expression function: (identifier) @_name) @test (#match? @_name "^[XPF]?(It|Specify)$"))
((call_expression function: (identifier) @_name) @suite (#match? @_name "^[XPF]?(Describe|Context|When|Convey)$"))
((call_expression function: (_) @inline) (#match? @inline "^(\\w+\\.Run|(Just)?BeforeEach|AfterEach)$"))

((source_file (comment) @skip.if)
  (#match? @skip.if "^//(go:| \\+)build ")
  (#set! extract "(?<=[ (,&|])!?[\\w.]+"))
((call_expression function: (_) @skip)
  (#match? @skip "^((\\w+\\.(T\\(\\)\\.)?)?Skip(f|Now)?|runtime\\.Goexit|[XP](It|Specify|Describe|Context|When))$"))
((expression_statement (call_expression) @skip) (#eq? @skip "os.Exit(0)"))
((argument_list (identifier) @skip) (#eq? @skip "Pending"))
((argument_list (identifier) @focus) (#eq? @focus "Focus"))
((call_expression function: (identifier) @focus) (#match? @focus "^F(It|Specify|Describe|Context|When)$"))

; Assertions

((expression_statement (call_expression function: (_) @fail))
  (#match? @fail "^(?!(assert|require)\\.Error)(\\w+\\.(Error|Fatal|Fail)(f|Now)?|panic|Fail)$"))
((call_expression function: (_) @assert)
  (#match? @assert "^(\\w*[aA]ssert|require\\.|expect(?!ed)|(check|verify)(?![a-z])|(Expect|Eventually|Consistently|So)$)|\\.(Require\\(\\)\\.|Assert\\(\\)\\.)?(Assert|Check|Expect)\\w*$|\\.(Require|Assert)\\(\\)\\.\\w+$"))
((expression_statement (call_expression function: (_) @assert arguments: (argument_list . (_))))
  (#match? @assert "^\\w+\\.((Not)?(Equal\\w*|Nil|Empty|Contains|Zero|Same|Panics\\w*)|NoError|Error(Is|As|Contains)|True|False|Len)$"))

((call_expression
  function: (selector_expression operand: (identifier) @_package)
  arguments: (argument_list . (_) @ignore))
  (#any-of? @_package "assert" "require")
  (#match? @ignore "^\\w+(\\.T\\(\\))?$"))
((call_expression function: (_) @_name arguments: (_) @arguments) @claim
  (#any-of? @_name "reflect.DeepEqual" "cmp.Equal" "bytes.Equal" "slices.Equal")
  (#set! read-as "{0} == {1}"))
((call_expression function: (selector_expression operand: (_) @_owner field: (_) @key) arguments: (_) @arguments) @claim
  (#match? @_owner "^(assert|require|suite|errors|strings|[ars])\\b")
  (#set! extract "^(\\w+?)f?$")
  (#set! "Equal Exactly" "{1} == {0}")
  (#set! "EqualValues ElementsMatch JSONEq" "{key} {1} == {key} {0}")
  (#set! NotEqual "{1} != {0}")
  (#set! True "{0}")
  (#set! False "! {0}")
  (#set! "Nil NoError" "{0} == nil")
  (#set! "NotNil Error" "{0} != nil")
  (#set! Len "len {0} == {1}")
  (#set! "ErrorIs Is" "Is ( {0} , {1} )")
  (#set! "Empty NotEmpty Zero NotZero Panics NotPanics" "{key} {0}")
  (#set! "Contains NotContains EqualError ErrorContains Regexp" "{key} ( {0} , {1} )"))
(composite_literal type: (_ (struct_type (field_declaration_list) @names))) @custom

; The language

[(block) (statement_list) (expression_statement) (labeled_statement)] @block
[(import_declaration) (import_spec_list) (var_declaration) (var_spec_list) (const_declaration)] @block
(type_declaration) @nothing
(function_declaration) @function
(method_declaration) @method
(func_literal) @lambda
((package_clause (_) @import) (#set! extract "^(\\w+?)(?:_test)?$"))
(import_spec name: (package_identifier) @import path: (_) @source)
(import_spec !name path: (_) @import @source)
(short_var_declaration right: (expression_list . (_) @right .)) @bind
[(short_var_declaration) (assignment_statement) (var_spec) (const_spec)] @bind
(if_statement) @if
((for_statement) @block (#match? @block "^for [^{]*\\bb\\.(N|Loop)\\b"))
(for_statement (range_clause left: (expression_list (_) @index . (_) @names) right: (_) @rows)) @loop
(for_statement (range_clause left: (_) @names right: (_) @rows)) @loop
(for_statement (range_clause right: (_) @rows)) @loop
((for_statement (for_clause
  initializer: (short_var_declaration left: (_) @names right: (_) @_start)
  condition: (binary_expression left: (_) @_counter operator: "<" right: (_) @rows)
  update: (inc_statement))) @loop
  (#eq? @_start "0")
  (#eq? @_counter @names))
(for_statement) @loop
[(expression_switch_statement) (type_switch_statement) (select_statement)] @switch
[(expression_case) (type_case) (communication_case) (default_case)] @case
[(return_statement) (continue_statement) (break_statement)] @exit
