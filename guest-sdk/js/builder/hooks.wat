;; Connects the engine's own hooks to the functions in src/runtime/hooks.ts.
;;
;; It shares the engine's memory and table, and runs once the engine has been instantiated. Names in
;; capitals are numbers that hooks.ts fills in: addresses in the snapshot, and offsets of fields.
;; A JavaScript value is an i64, with its tag in the upper half.
(module
  (import "env" "memory" (memory 1))
  (import "env" "__indirect_function_table" (table 1 funcref))
  (import "env" "__stack_pointer" (global $stack_pointer (mut i32)))

  ;; Function.prototype.call: context, function, count, and the address of `this` and the arguments.
  (type $call (func (param i32 i64 i32 i32) (result i64)))
  ;; Context, this, source, its length, file name, first line, flags, scope.
  (type $eval (func (param i32 i64 i32 i32 i32 i32 i32 i32) (result i64)))

  (global $polls (mut i32) (i32.const 0))

  (func $call (param $function i64) (param $a i64) (param $b i64) (param $c i64) (result i64)
    (local $frame i32) (local $result i64)
    (global.set $stack_pointer (local.tee $frame (i32.sub (global.get $stack_pointer) (i32.const 32))))
    (i64.store (local.get $frame) (i64.const UNDEFINED))
    (i64.store offset=8 (local.get $frame) (local.get $a))
    (i64.store offset=16 (local.get $frame) (local.get $b))
    (i64.store offset=24 (local.get $frame) (local.get $c))
    (local.set $result
      (call_indirect (type $call)
        (i32.const CONTEXT) (local.get $function) (i32.const 4) (local.get $frame) (i32.const CALL)))
    (global.set $stack_pointer (i32.add (local.get $frame) (i32.const 32)))
    (local.get $result))

  ;; Calls a function that returns nothing, unnoticed by the code that it interrupts: an exception
  ;; that is under way is kept, and the call has room even if that code has used up its stack.
  (func $notify (param $function i64) (param $a i64) (param $b i64) (param $c i64)
    (local $exception i64) (local $limit i32)
    (local.set $exception (i64.load (i32.const CURRENT_EXCEPTION)))
    (local.set $limit (i32.load (i32.const STACK_LIMIT)))
    (i64.store (i32.const CURRENT_EXCEPTION) (i64.const UNINITIALIZED))
    (i32.store (i32.const STACK_LIMIT) (i32.const LOWEST_FOR_HOOKS))
    (drop (call $call (local.get $function) (local.get $a) (local.get $b) (local.get $c)))
    (i32.store (i32.const STACK_LIMIT) (local.get $limit))
    (i64.store (i32.const CURRENT_EXCEPTION) (local.get $exception)))

  ;; The engine polls after each 10,000 calls and jumps. It is never told to stop: the host does that.
  (func $interrupt (param $runtime i32) (param $opaque i32) (result i32)
    (global.set $polls (i32.add (global.get $polls) (i32.const 1)))
    (if (i32.eqz (i32.and (global.get $polls) (i32.const 7)))
      (then
        (call $notify (i64.const ON_BUSY) (i64.const UNDEFINED) (i64.const UNDEFINED) (i64.const UNDEFINED))))
    (i32.const 0))

  (func $track_rejection
    (param $context i32) (param $promise i64) (param $reason i64) (param $is_handled i32) (param $opaque i32)
    (call $notify
      (i64.const ON_REJECTION) (local.get $promise) (local.get $reason)
      (i64.extend_i32_u (local.get $is_handled))))

  ;; The address of an object or a module, or 0 for an exception, which stays under way.
  (func $address (param $value i64) (result i32)
    (select
      (i32.const 0) (i32.wrap_i64 (local.get $value)) (i64.eq (local.get $value) (i64.const EXCEPTION))))

  (func $load_module
    (param $context i32) (param $name i32) (param $opaque i32) (param $attributes i64) (result i32)
    (local $length i32) (local $source i32) (local $references i32)
    (block $measured
      (loop $next
        (br_if $measured (i32.eqz (i32.load8_u (i32.add (local.get $name) (local.get $length)))))
        (local.set $length (i32.add (local.get $length) (i32.const 1)))
        (br_if $next (i32.lt_u (local.get $length) (i32.const NAME_CAPACITY)))))
    (memory.copy (i32.const NAME) (local.get $name) (local.get $length))
    (local.set $source
      (call $address
        (call $call
          (i64.const SOURCE_OF) (i64.extend_i32_u (local.get $length))
          (i64.const UNDEFINED) (i64.const UNDEFINED))))
    (if (i32.eqz (local.get $source)) (then (return (i32.const 0))))
    ;; Gives up the reference that was returned. The SDK holds another until this job has ended.
    (local.set $references (i32.sub (local.get $source) (i32.const 4)))
    (i32.store (local.get $references) (i32.sub (i32.load (local.get $references)) (i32.const 1)))
    (call $address
      (call_indirect (type $eval)
        (local.get $context) (i64.const UNDEFINED)
        (i32.load offset=ARRAY_DATA (local.get $source))
        (i32.sub (i32.load offset=ARRAY_LENGTH (local.get $source)) (i32.const 1))
        (local.get $name) (i32.const 1) (i32.const COMPILE_MODULE) (i32.const -1)
        (i32.const EVAL))))

  (elem declare func $interrupt $track_rejection $load_module)

  (func $connect
    (global.set $stack_pointer (i32.const STACK_TOP))
    (i32.store (i32.const STACK_LIMIT) (i32.const LOWEST_FOR_CODE))
    (i32.store (i32.const INTERRUPT_HANDLER) (table.grow 0 (ref.func $interrupt) (i32.const 1)))
    (i32.store (i32.const REJECTION_TRACKER) (table.grow 0 (ref.func $track_rejection) (i32.const 1)))
    (i32.store (i32.const MODULE_LOADER) (table.grow 0 (ref.func $load_module) (i32.const 1)))
    ;; Without one, the engine resolves relative names itself.
    (i32.store (i32.const MODULE_NORMALIZER) (i32.const 0)))
  (start $connect))
