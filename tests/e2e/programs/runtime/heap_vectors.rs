// Leaks known amounts through Rust's default allocator.
#[repr(align(128))]
struct Aligned(#[allow(dead_code)] [u8; 256]);

#[inline(never)]
#[no_mangle]
fn leak_each_form() -> usize {
    let mut grown: Vec<u8> = Vec::with_capacity(10);
    grown.reserve_exact(5000);
    let zeroed = vec![0u8; 3000];
    let aligned = Box::new(Aligned([1; 256]));
    grown.leak().as_ptr() as usize
        ^ zeroed.leak().as_ptr() as usize
        ^ Box::into_raw(aligned) as usize
}

fn main() {
    println!("{}", leak_each_form());
}
