//! main > shapes::Shape::measure > shapes::step, which is inlined.

mod shapes {
    pub struct Shape<T>(pub T);

    #[inline(always)]
    fn step(total: u64, side: &u64) -> u64 {
        (total ^ 0x55).wrapping_mul(unsafe { std::ptr::read_volatile(side) }) % 1_000_003
    }

    impl<T: Copy + Into<u64>> Shape<T> {
        #[inline(never)]
        pub fn measure(&self, rounds: u64) -> u64 {
            let side = self.0.into();
            let (mut total, mut round) = (1, 0);
            while round < rounds {
                total = step(total, &side);
                round += 1;
            }
            total
        }
    }
}

fn main() {
    let side = std::env::args().count() as u32 + 6;
    println!("{}", shapes::Shape(side).measure(100_000_000));
}
